"""The user's shell: writing a command that can be pasted into it, and finishing what Windows' shells leave undone."""

import glob
import os
import re
import shlex
import sys


def quote(word: str | os.PathLike[str]) -> str:
    """One word of a command that we print."""
    text = os.fspath(word)
    if sys.platform != "win32":
        return shlex.quote(text)
    return quote_for_windows(text, in_cmd="PROMPT" in os.environ)  # which cmd sets, and PowerShell does not


def quote_for_windows(text: str, in_cmd: bool) -> str:
    """cmd and PowerShell agree on double quotes. The shell matters only for what one of them expands within those."""
    if re.fullmatch(r"[\w./\\:][\w./\\:-]*", text):
        return text
    if not in_cmd and re.search('[$`"\u201c-\u201e]', text):
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"
    # A program takes backslashes before a quote for escapes.
    pieces = text.split("%") if in_cmd else [text]
    return "^%".join('"' + re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", piece) + '"' for piece in pieces)


def expand_wildcards(words: list[str]) -> list[str]:
    """Expand `~`, `*` and `?`. Brackets, `$` and `%` stay as they are, since a name on Windows may hold them."""
    expanded = []
    for word in words:
        path = os.path.expanduser(word) if re.match(r"~($|[/\\])", word) else word
        matches = glob.glob(path.replace("[", "[[]"), recursive=True) if re.search(r"[*?]", path) else []
        expanded += sorted(matches) or [path]
    return expanded
