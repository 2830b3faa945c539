"""The parts that every HTML page shares: `base.html`, its stylesheet `base.css`, and the macros of `parts.html`.

A page is a Jinja2 template beside the code that fills it:

    {% extends "base.html" %}
    {% import "parts.html" as parts %}
    {% block title %}{{ name }}{% endblock %}
    {% block body %}<main class="document">{{ parts.table(["Scan", "mm"], rows) }}</main>{% endblock %}

Every value is escaped, and a name that was not given is an error. The page opens from disk and can load nothing from a
network. `base.html` lists the other blocks.
"""

import base64
import hashlib
import math
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from fastlm.core.version import __version__
from fastlm.core.writing.seals import BLANK_SEAL

SHARED = Path(__file__).parent
MISSING = "\N{EN DASH}"  # in place of a number that is not known


def render(template: Path, **values: Any) -> str:
    """The page, for `Outputs.write`. The template can include the files of its own folder, and the shared ones."""
    return _environment(template.parent).get_template(template.name).render(values)


def data_url(content: bytes, media_type: str = "image/png") -> str:
    """An address that holds the file itself, for an image's `src`. Also a filter."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def number(value: float | None, format_spec: str = ",.1f") -> str:
    """A figure, or a dash if it is None or NaN. Also a filter: `{{ z | number("+.1f") }}`."""
    return MISSING if value is None or math.isnan(value) else format(value, format_spec)


@cache
def _environment(folder: Path) -> Environment:
    environment = Environment(
        loader=FileSystemLoader([folder, SHARED]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(data_url=data_url, number=number, script_hash=_script_hash)
    environment.globals.update(fastlm_version=__version__, seal=BLANK_SEAL)
    return environment


def _script_hash(script: str) -> str:
    """How a content security policy names the one script that may run."""
    return "sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
