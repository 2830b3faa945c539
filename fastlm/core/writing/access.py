"""Who may read a file. An output is no more readable than its sources, or than the file that it replaces.

Windows has no modes or groups: there, every file reads as open to everyone, and a new one takes the permissions of its
folder. One that replaces another takes that one's access list.
"""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fastlm.core.series import slices_in

# Readers are one of these, or the number of a group.
EVERYONE, OWNER = -1, -2
ACL = "system.posix_acl_access"


def readers_of(sources: Iterable[str | os.PathLike[str] | None], folder: str | os.PathLike[str]) -> int:
    """Who may read all these files. A closed folder above one counts, unless it also encloses the output's `folder`."""
    readers, place = EVERYONE, Path(os.path.realpath(folder))
    seen = {place, *place.parents}
    for source in filter(None, sources):
        with suppress(OSError, ValueError):
            readers = common_readers(readers, _allowed(source, stat.S_IROTH))
            for file in slices_in(Path(source)) if os.path.isdir(source) else ():
                readers = common_readers(readers, _allowed(file, stat.S_IROTH))
            above = Path(os.path.realpath(source)).parent
            while above not in seen:
                seen.add(above)
                readers, above = common_readers(readers, _allowed(above, stat.S_IXOTH)), above.parent
        if readers == OWNER:
            break
    return readers


def create_file(path: Path, readers: int = EVERYONE, like: Path | None = None) -> None:
    """Make an empty file for these readers, with the mode and the group of `like` if that exists."""
    if like is not None and os.path.exists(like):
        path.touch(0o600, exist_ok=False)
        copy_access(like, path)
        restrict(path, readers)
    else:
        path.touch(0o666 & _mask(readers), exist_ok=False)
        _give(path, readers)


def create_folder(folder: Path, readers: int = EVERYONE) -> None:
    """Make a folder and those above it, for these readers. One that exists is the user's, and stays as it is."""
    if os.path.isdir(folder):
        return
    for missing in reversed([one for one in (folder, *folder.parents) if not os.path.isdir(one)]):
        missing.mkdir(0o777 & _mask(readers), exist_ok=True)
        _give(missing, readers)


def copy_access(source: Path, path: Path) -> None:
    """Give a file the owner, group, mode and access list of another, as far as this user may, and never more."""
    if sys.platform == "win32":
        return _copy_access_list(source, path)
    old = source.stat()
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):
            os.chown(path, owner, group)
    mode = stat.S_IMODE(old.st_mode) & 0o777
    if path.stat().st_gid != old.st_gid:  # the other group gets what anyone had
        mode &= 0o707 | (mode & 0o007) << 3
    elif sys.platform == "linux":
        with suppress(OSError):
            os.removexattr(path, ACL)  # the folder's default
        with suppress(OSError):
            os.setxattr(path, ACL, os.getxattr(source, ACL))
    _set_mode(path, mode)


def restrict(path: Path, readers: int) -> None:
    """Close an existing file to all but these readers."""
    status = path.stat()
    mask = _mask(readers if readers in (EVERYONE, status.st_gid) else OWNER)
    if status.st_mode & 0o777 & ~mask:
        if readers >= 0 and status.st_mode & stat.S_IROTH and status.st_gid != readers:
            _set_mode(path, status.st_mode & _mask(readers))
            _give(path, readers)
        else:
            _set_mode(path, status.st_mode & mask)


if sys.platform == "win32":
    import ctypes
    from ctypes.wintypes import DWORD

    DACL_SECURITY_INFORMATION = 4

    def _copy_access_list(source: Path, path: Path) -> None:
        security, size = ctypes.WinDLL("advapi32"), DWORD()
        security.GetFileSecurityW(str(source), DACL_SECURITY_INFORMATION, None, 0, ctypes.byref(size))
        descriptor = ctypes.create_string_buffer(size.value)
        # FAT and some network disks keep no lists.
        if security.GetFileSecurityW(str(source), DACL_SECURITY_INFORMATION, descriptor, size, ctypes.byref(size)):
            security.SetFileSecurityW(str(path), DACL_SECURITY_INFORMATION, descriptor)


def _allowed(path: str | os.PathLike[str], others_bit: int) -> int:
    status = os.stat(path)
    if not status.st_mode & others_bit << 3:
        return OWNER
    if status.st_mode & others_bit:
        return EVERYONE
    if sys.platform == "linux":
        with suppress(OSError):
            os.getxattr(path, ACL)
            return OWNER  # the group's bits are then only a ceiling for the users whom the list names
    return status.st_gid


def common_readers(one: int, other: int) -> int:
    """Those who are among both."""
    return other if one == EVERYONE else one if other in (EVERYONE, one) else OWNER


def _mask(readers: int) -> int:
    return {EVERYONE: 0o777, OWNER: 0o700}.get(readers, 0o770)


def _give(path: Path, readers: int) -> None:
    if sys.platform != "win32" and readers >= 0:
        try:
            os.chown(path, -1, readers)
        except OSError:  # this user is not of that group
            _set_mode(path, path.stat().st_mode & _mask(OWNER))


def _set_mode(path: Path, mode: int) -> None:
    with suppress(OSError):  # FAT and some network disks keep no modes
        path.chmod(mode)
