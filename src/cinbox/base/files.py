"""Reading source files, and writing a file so that no reader ever sees half of it.

Every import of every language goes through `read_import`, so that is where the sandbox confines them.
"""

from __future__ import annotations

import os
import sys

from .errors import CompileError, Location
from .source import MAX_SOURCE_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

SCRATCH_PREFIX = ".cinbox-"
_SOURCE_SUFFIXES = (".cin", ".cms", ".chl", ".asm", ".pl")
_ACCESS_LIST = "system.posix_acl_access"


def read_source(path: str) -> bytes:
    """The content of a source file. One that is too large is a `CompileError`."""
    with open(path, "rb") as file:
        data = file.read(MAX_SOURCE_BYTES + 1)
    if len(data) > MAX_SOURCE_BYTES:
        raise CompileError(f"The file is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB", Location(path))
    return data


def import_suffixes(is_assembly: bool) -> tuple[str, ...]:
    """The kinds of file that a confined program may read. Assembly has a suffix of its own for included files."""
    return (*_SOURCE_SUFFIXES, ".inc") if is_assembly else _SOURCE_SUFFIXES


def read_import(path: str, confine_to: tuple[str, ...] | None, is_assembly: bool) -> tuple[str, bytes] | None:
    """The real path and content of a regular file, or None if it cannot or may not be read.

    A confined program reads only source files under its folders, because an error quotes the line that it is about.
    """
    try:
        real = os.path.realpath(path)
        if confine_to is not None and not _is_source_under(real, confine_to, is_assembly):
            return None
        return (real, read_source(real)) if os.path.isfile(real) else None
    except (OSError, ValueError):
        return None


def _is_source_under(real: str, folders: tuple[str, ...], is_assembly: bool) -> bool:
    is_inside = any(real.startswith(os.path.join(folder, "")) for folder in folders)
    return is_inside and real.lower().endswith(import_suffixes(is_assembly))


def write_atomically(path: str, pieces: Iterable[bytes], mode: int = 0o666) -> None:
    """Writes a file that the user has named, through any links. A failure leaves it as it was.

    A new file gets `mode`, less the umask. A replaced file keeps its own mode and owner, except that an executable
    `mode` lets its readers run it.
    """
    if os.path.exists(path) and not os.path.isfile(path):  # A pipe or device cannot be replaced.
        with open(path, "wb") as stream:
            stream.writelines(pieces)
        return
    path = os.path.realpath(path)
    if os.name != "posix" or not os.path.exists(path):
        replace_file(path, pieces, mode)
        return
    original = os.stat(path)

    def keep_access(descriptor: int) -> None:
        run_by_readers = (original.st_mode & 0o444) >> 2
        copy_access(path, descriptor, added_bits=run_by_readers & mode)
        _try_chown(descriptor, user=original.st_uid)

    replace_file(path, pieces, original.st_mode & 0o600, finish=keep_access)


def replace_file(path: str, pieces: Iterable[bytes], mode: int, finish: Callable[[int], None] | None = None) -> None:
    """Writes a scratch file beside `path`, gives its descriptor to `finish`, and renames it. It follows no link."""
    scratch = os.path.join(os.path.dirname(path), f"{SCRATCH_PREFIX}{os.urandom(6).hex()}.tmp")
    try:
        with open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines(pieces)
            if finish:
                finish(file.fileno())
        os.replace(scratch, path)
    except BaseException:
        if os.path.exists(scratch):
            os.remove(scratch)
        raise


def copy_access(original: str | int, descriptor: int, added_bits: int = 0) -> None:
    """Gives a private file that is open the group, access list and mode of another, and is never more generous."""
    status = os.stat(original)
    mode = (status.st_mode & 0o777) | added_bits
    if os.fstat(descriptor).st_gid == status.st_gid or _try_chown(descriptor, group=status.st_gid):
        _copy_access_list(original, descriptor)
    else:
        mode &= 0o707 | ((mode & 0o007) << 3)  # Another group gets no more than everyone had.
    try:
        os.fchmod(descriptor, mode)
    except OSError:  # Some file systems have no modes.
        pass


def _try_chown(descriptor: int, user: int = -1, group: int = -1) -> bool:
    try:
        os.fchown(descriptor, user, group)
    except OSError:
        return False
    return True


def _copy_access_list(original: str | int, descriptor: int) -> None:
    """Where a file has one, the group bits of its mode are only a mask, and would grant more by themselves."""
    if sys.platform == "linux":
        try:
            if _ACCESS_LIST in os.listxattr(original):
                os.setxattr(descriptor, _ACCESS_LIST, os.getxattr(original, _ACCESS_LIST))
            else:
                os.removexattr(descriptor, _ACCESS_LIST)  # It may have inherited one from its folder.
        except OSError:
            pass
