"""Reading, replacing and deleting files that several processes have open.

POSIX lets a name go while its file is open. Windows lets an open file be renamed or deleted only if all who opened it
allowed that, as we do and most programs do not. Even then nothing can be renamed over it, and its name may stay taken
until it is closed.
"""

import errno
import glob
import os
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

Value = TypeVar("Value")
PATIENCE_SECONDS = 2.0  # a virus scanner or an indexer lets go of a file within this
RETRY_SECONDS = 0.05
NAME_LETTERS = 200  # of a name, kept in those made from it: Windows takes 255
SHARING_VIOLATION = 32  # Windows' error code
ASIDE, DELETED = "old", "deleted"  # the endings of a file that awaits its successor, and of one that awaits its end


class InUse(PermissionError):
    """Windows refuses, because another program has the file open."""

    def __init__(self) -> None:
        super().__init__(errno.EACCES, "another program has it open; close it there and try again")


if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes.wintypes import DWORD, HANDLE, INT, LPCWSTR, LPVOID

    GENERIC_READ, GENERIC_WRITE, SHARE_READ, SHARE_ALL, OPEN_EXISTING, OPEN_ALWAYS = 1 << 31, 1 << 30, 1, 7, 3, 4
    READ_ATTRIBUTES, BASIC_INFORMATION = 0x80, 0
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _create_file, _inform = _kernel.CreateFileW, _kernel.GetFileInformationByHandleEx
    _inform.argtypes = HANDLE, INT, LPVOID, DWORD
    _create_file.argtypes = LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE
    _create_file.restype = HANDLE

    def _open(path: str | Path, access: int, share: int, disposition: int) -> int:
        handle = _create_file(os.fspath(path), access, share, None, disposition, 0, None)
        if handle == HANDLE(-1).value:
            code = ctypes.get_last_error()
            raise InUse if code == SHARING_VIOLATION else ctypes.WinError(code)
        return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)

    def shared_opener(path: str | Path, flags: int) -> int:
        """An `opener` for reading, which leaves others free to replace the file."""
        return _open(path, GENERIC_READ, SHARE_ALL, OPEN_EXISTING)

    def open_exclusive(path: Path) -> int:
        """Make or open a file, which others can then read, as a backup does, but neither write nor delete."""
        return _open(path, GENERIC_WRITE, SHARE_READ, OPEN_ALWAYS)

    def change_time(path: Path) -> int:
        """A time that any change to the file moves. On Windows, `st_ctime` is when it was made."""
        basics = (ctypes.c_int64 * 5)()  # the times of creation, access, writing and change, and the attributes
        descriptor = _open(path, READ_ATTRIBUTES, SHARE_ALL, OPEN_EXISTING)
        try:
            if not _inform(msvcrt.get_osfhandle(descriptor), BASIC_INFORMATION, basics, ctypes.sizeof(basics)):
                raise ctypes.WinError(ctypes.get_last_error())
        finally:
            os.close(descriptor)
        return basics[3]
else:

    def change_time(path: Path) -> int:
        return path.stat().st_ctime_ns

    def shared_opener(path: str | Path, flags: int) -> int:
        return os.open(path, flags)


def replace_file(new: Path, target: Path) -> None:
    """Rename `new` over `target`. Whoever is reading the old file goes on reading that."""
    _patiently(lambda: _replace(new, target))


def delete_file(path: Path) -> None:
    """Delete a file if it is there, and free its name at once."""
    with suppress(FileNotFoundError):
        if sys.platform == "win32":
            path = _patiently(lambda: path.rename(_hidden(path, DELETED)))
        path.unlink()


def finish_replacing(target: Path) -> None:
    """Put right what a kill in the middle of `replace_file` or `delete_file` left. For the target's only writer."""
    left = f".{glob.escape(target.name[:NAME_LETTERS])}.{'[0-9a-f]' * 8}."
    for old in target.parent.glob(left + ASIDE):
        if target.exists():
            delete_file(old)
        else:
            old.rename(target)
    for deleted in target.parent.glob(f".*{glob.escape(target.name[:NAME_LETTERS])}.*.{DELETED}"):
        with suppress(OSError):  # it is deleted already, and stays listed until its last reader closes it
            deleted.unlink()


def _replace(new: Path, target: Path) -> None:
    try:
        new.replace(target)
    except PermissionError:
        if sys.platform != "win32" or not (target.is_file() and os.access(target, os.W_OK)):
            raise
        old = _hidden(target, ASIDE)
        try:
            target.rename(old)
            new.rename(target)
        finally:
            if target.exists():
                delete_file(old)
            else:
                old.rename(target)


def _hidden(path: Path, ending: str) -> Path:
    return path.with_name(f".{path.name[:NAME_LETTERS]}.{secrets.token_hex(4)}.{ending}")


def _patiently(action: Callable[[], Value]) -> Value:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return action()
        except PermissionError as error:
            if getattr(error, "winerror", None) != SHARING_VIOLATION:
                raise
            if time.monotonic() > deadline:
                raise InUse from error
            time.sleep(RETRY_SECONDS)
