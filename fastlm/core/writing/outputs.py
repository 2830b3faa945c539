"""The one way in which a command writes: `Outputs.check` before the work, and `write` or `writing` after it."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache, cached_property
from pathlib import Path

from fastlm.core.errors import ArgumentError, OutputError
from fastlm.core.sharing import delete_file
from fastlm.core.writing.access import readers_of, restrict
from fastlm.core.writing.atomic import Note, leftovers, naming_failure, replacing, short_name
from fastlm.core.writing.irreplaceable import may_be_scan, spare_results
from fastlm.core.writing.seals import add_to_record, digest_of, fill_seal, read_record, read_seal

PathLike = str | os.PathLike[str]


class Outputs:
    """The files that one run of a command writes.

    kind       the command's name, perhaps with ": details". An unedited output of the same kind is replaced.
    sources    the files whose data the outputs hold. The outputs are no more readable than these.
    inputs     the other files that the command reads. Neither is ever replaced, nor is a results file or a scan.
    folder     the one that the command fills, if it names the files itself.
    results    the file whose `remove` must also erase what a killed run leaves.
    overwrite  whether any other file may be replaced; None for a command without that option.
    """

    def __init__(
        self,
        kind: str,
        *,
        sources: Iterable[PathLike | None] = (),
        inputs: Iterable[PathLike | None] = (),
        folder: PathLike | None = None,
        results: PathLike | None = None,
        overwrite: bool | None = False,
    ) -> None:
        self._kind, self._overwrite = kind, overwrite
        self._sources, self._inputs = [*filter(None, sources)], [*filter(None, inputs)]
        self._folder = None if folder is None else Path(folder)
        self._note = None if results is None else Note(results)
        self._readers = cache(lambda home: readers_of(self._sources, home))
        self._record, self._leftovers = cache(read_record), cache(leftovers)
        self._vouched: set[Path] = set()
        self._written: dict[tuple[int, int] | None, Path] = {}

    def check(
        self,
        path: PathLike,
        *,
        content: Callable[[], bytes] | None = None,
        opening: bytes | None = None,
        ours: bool = False,
    ) -> None:
        """Raise ArgumentError if writing `path` would lose something, and OutputError if it would fail.

        A file of unknown origin may be replaced by the same bytes. `content` gives them, if they are cheap. If they
        are not, a file that starts with `opening` is judged when it is written. `ours` says that the caller has
        recognised the file, in its own way, as an unedited output.
        """
        path = Path(path)
        if ours:
            self._vouched.add(path)
        with naming_failure(path):
            self._decide(path, content and (lambda: digest_of(content(), self._kind)), opening)

    def write(self, path: PathLike, content: bytes, *, durable: bool = True) -> None:
        """Check and write a file. Unless `durable`, a power cut may damage it."""
        with self._writing(Path(path), durable, content) as temporary:
            temporary.write_bytes(content)

    def write_all(self, files: Iterable[tuple[Path, bytes]]) -> None:
        """The same for a file of each scan. Only one that takes the place of another is durable."""
        with self._note.kept() if self._note else nullcontext():
            for path, content in files:
                self.write(path, content, durable=os.path.lexists(path))

    def writing(self, path: PathLike, *, durable: bool = True) -> AbstractContextManager[Path]:
        """Yield a file to fill, or to hand to a writer such as `write_csv`. It becomes `path` if that is allowed."""
        return self._writing(Path(path), durable, None)

    def keep(self, path: PathLike) -> None:
        """An earlier output is still right, and only has to be as private as its sources have become."""
        with naming_failure(Path(path)):
            restrict(Path(path), self.readers(path))

    def delete(self, path: PathLike) -> None:
        """Check and delete an earlier output, if it exists."""
        if os.path.lexists(path):
            self.check(path)
            with naming_failure(Path(path)):
                delete_file(Path(path))

    def readers(self, path: PathLike) -> int:
        """Who may read the output at `path`, as `fastlm.core.writing.access` counts them."""
        return self._readers(self._home(Path(path)))

    @contextmanager
    def _writing(self, path: Path, durable: bool, content: bytes | None) -> Iterator[Path]:
        home = self._home(path)
        for leftover in self._leftovers(path.parent).pop(short_name(path), ()):
            with suppress(OSError):
                leftover.unlink()
        with replacing(path, self._readers(home), durable=durable, note=self._note) as temporary:
            yield temporary
            digest = digest_of(temporary if content is None else content, self._kind)
            self._decide(path, lambda: digest)  # again, since a person may have saved it during the work
            if not fill_seal(temporary, digest):  # before the file is there, so that no kill leaves an unknown output
                add_to_record(home, digest, self._readers(home), known=self._record(home))
        self._written[_identity(path)] = path

    def _decide(self, path: Path, new_digest: Callable[[], str] | None, opening: bytes | None = None) -> None:
        _check_place(path)
        identity = _identity(path)
        if identity and identity in self._identities:
            raise ArgumentError(f"{path}: it is an input, and would be overwritten; choose another output")
        if path in self._vouched:
            return
        spare_results(path)
        if not path.exists():
            return
        if identity and (other := self._written.get(identity, path)) != path and _identity(other) == identity:
            raise OutputError(f"{path}: this disk takes it for {other}, which was just written")
        digest = digest_of(path, self._kind)
        homes = (self._home(path), *path.absolute().parents)
        if digest == read_seal(path) or any(digest in self._record(home) for home in homes):
            return
        if new_digest and digest == new_digest():
            return
        if not (self._folder and self._folder in path.parents) and may_be_scan(path):
            raise ArgumentError(f"{path}: it may be an input, a scan or its texture; choose another output")
        if self._overwrite or (opening is not None and _starts_with(path, opening)):
            return
        way_out = "move or delete it" if self._overwrite is None else "choose another place, or add --overwrite"
        command = self._kind.partition(":")[0]
        raise ArgumentError(f"{path}: it exists, and is not an unedited output of `fastlm {command}`; {way_out}")

    def _home(self, path: Path) -> Path:
        """The folder that keeps the record of `path`."""
        return self._folder if self._folder and self._folder in path.parents else path.parent

    @cached_property
    def _identities(self) -> set[tuple[int, int] | None]:
        return {_identity(path) for path in (*self._sources, *self._inputs)}


def _check_place(path: Path) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):  # but not a loop of links, or a name that is too long
        if not stat.S_ISREG(path.stat().st_mode):
            kind = "a folder" if path.is_dir() else "not an ordinary file"
            raise OutputError(f"{path}: cannot be written: it is {kind}")
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise OutputError(f"{path}: cannot be written: {folder} takes no new file")


def _starts_with(path: Path, opening: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(opening)) == opening


def _identity(path: PathLike) -> tuple[int, int] | None:
    """The same for every name of a file."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        # Some network disks number no file on Windows.
        return status.st_dev, status.st_ino or hash(os.path.normcase(os.path.realpath(path)))
    return None
