"""The `files` capability. Files are opened without blocking, so that a pipe cannot outwait the time limit."""

from __future__ import annotations

import errno
import io
import os
import select
import stat
import sys
import time

from ..base.errors import RunError
from ..base.files import copy_access, write_atomically
from .session import CHUNK_BYTES, Session, fails, too_large, with_slashes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_FILE_MODE, _FOLDER_MODE = 0o644, 0o755
_STEPS_PER_SEGMENT = 16
_WITHOUT_BLOCKING = getattr(os, "O_NONBLOCK", 0)
_STEPS_PER_ENTRY = 64
_BYTES_PER_NAME = 64  # What Python needs besides the text.


def _open(session: Session, path: bytes, mode: str, permissions: int = _FILE_MODE) -> io.FileIO:
    path = session.locate(path)
    while True:
        try:
            return io.FileIO(
                path, mode, opener=lambda name, flags: os.open(name, flags | _WITHOUT_BLOCKING, permissions)
            )
        except OSError as error:
            if error.errno != errno.ENXIO or not stat.S_ISFIFO(os.stat(path).st_mode):
                raise
        time.sleep(session.limits.wait_slice())  # The pipe has no reader yet.


def _wait_until_ready(session: Session, file: io.FileIO) -> None:
    poll = select.poll()
    poll.register(file, select.POLLIN if file.readable() else select.POLLOUT)
    while not poll.poll(session.limits.wait_slice() * 1000):
        pass


def _chunks(session: Session, file: io.FileIO) -> Iterator[bytes]:
    status = os.fstat(file.fileno())
    if stat.S_ISFIFO(status.st_mode) and _WITHOUT_BLOCKING:  # Until it has a writer, a pipe reads as empty.
        _wait_until_ready(session, file)
    size = min(max(status.st_size, 1 << 16), CHUNK_BYTES)
    while (chunk := file.read(size)) != b"":
        if chunk is None:
            _wait_until_ready(session, file)
        else:
            session.work(len(chunk))
            yield chunk


def _write_chunks(session: Session, file: io.FileIO, chunks: Iterable[bytes]) -> None:
    for chunk in chunks:
        rest = memoryview(chunk)
        while rest:
            if (written := file.write(rest)) is None:
                _wait_until_ready(session, file)
            rest = rest[written or 0 :]
            session.limits.check_time()


def _write(session: Session, path: bytes, mode: str, chunks: Iterable[bytes]) -> int:
    with _open(session, path, mode) as file:
        _write_chunks(session, file, chunks)
    return 0


def save(session: Session, path: bytes, chunks: Iterable[bytes]) -> None:
    """Replaces a file only once all of its content is there."""
    located = session.locate(path)
    if not path or (os.path.exists(located) and not os.path.isfile(located)):
        _write(session, path, "w", chunks)
    else:
        write_atomically(os.fsdecode(located), chunks, _FILE_MODE)


def _is_folder(status: os.stat_result) -> bool:
    """Whether the result of `lstat` is a folder, and no link to one. A junction of Windows is a link too."""
    if sys.platform == "win32" and status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return False
    return stat.S_ISDIR(status.st_mode)


def _is_real_folder(path: bytes) -> bool:
    return os.path.isdir(path) and _is_folder(os.lstat(path))


@fails(b"")
def file_read(session: Session, path: bytes) -> bytes:
    with _open(session, path, "r") as file:
        return session.gather(_chunks(session, file))


@fails(-1)
def file_write(session: Session, path: bytes, text: memoryview) -> int:
    return _write(session, path, "w", session.pieces(text))


@fails(-1)
def file_append(session: Session, path: bytes, text: memoryview) -> int:
    return _write(session, path, "a", session.pieces(text))


@fails(0)
def file_exists(session: Session, path: bytes) -> int:
    return os.path.exists(session.locate(path))


@fails(-1)
def file_delete(session: Session, path: bytes) -> int:
    path = session.locate(path)
    (os.rmdir if _is_real_folder(path) else os.remove)(path)
    return 0


@fails(-1)
def file_size(session: Session, path: bytes) -> int:
    return os.stat(session.locate(path)).st_size


@fails(-1)
def file_mtime(session: Session, path: bytes) -> int:
    return os.stat(session.locate(path)).st_mtime_ns // 10**9


@fails(-1)
def file_copy(session: Session, source: bytes, target: bytes) -> int:
    """A new file gets the mode of the source, and one that exists keeps its own."""
    with _open(session, source, "r") as file:
        if file_exists(session, target) and os.path.samefile(session.locate(source), session.locate(target)):
            return 0
        status = os.fstat(file.fileno())
        if file_exists(session, target) or not stat.S_ISREG(status.st_mode) or os.name != "posix":
            return _write(session, target, "w", _chunks(session, file))
        with _open(session, target, "w", permissions=status.st_mode & 0o600) as copy:
            copy_access(file.fileno(), copy.fileno())
            _write_chunks(session, copy, _chunks(session, file))
        return 0


@fails(-1)
def file_move(session: Session, source: bytes, target: bytes) -> int:
    if _is_real_folder(session.locate(target)):
        return -1
    os.replace(session.locate(source), session.locate(target))
    return 0


@fails(-1)
def mkdir(session: Session, path: bytes) -> int:
    """Unlike `os.makedirs`, this gives the parents their mode too."""
    missing = [session.locate(path)]
    while (parent := os.path.dirname(missing[-1])) != missing[-1] and parent:
        try:
            os.stat(parent)
            break
        except FileNotFoundError:
            missing.append(parent)
    for folder in reversed(missing):
        if not os.path.isdir(folder):
            os.mkdir(folder, _FOLDER_MODE)
    return 0


@fails(0)
def is_dir(session: Session, path: bytes) -> int:
    return os.path.isdir(session.locate(path))


@fails(b"")
def dir_list(session: Session, path: bytes) -> bytes:
    names, held = [], 0
    with os.scandir(session.locate(path)) as entries:
        for entry in entries:
            session.spend(_STEPS_PER_ENTRY)
            if b"\n" in entry.name:
                message = f"dir_list cannot give the name {os.fsdecode(entry.name)!r} as one line"
                raise RunError(message, hint="rename that file")
            held += len(entry.name) + _BYTES_PER_NAME
            if held > session.allowance:
                raise too_large("listing a folder", session.allowance)
            names.append(entry.name + b"/" if entry.is_dir(follow_symlinks=False) else entry.name)
    names.sort()
    return session.gather(b"\n" + name if number else name for number, name in enumerate(names))


def is_protected(located: bytes) -> bool:
    """Whether `dir_remove` must refuse a path: it ends in `.` or `..`, or is the root under any name."""
    if os.path.basename(with_slashes(located).rstrip(b"/")) in (b"", b".", b".."):
        return True
    return os.path.lexists(located) and os.path.samestat(os.lstat(located), os.stat("/"))


@fails(-1, RecursionError)
def dir_remove(session: Session, path: bytes) -> int:
    if path and is_protected(session.locate(path)):
        return -1
    located = session.locate(with_slashes(path).rstrip(b"/"))  # A final slash would follow a link.
    try:
        is_folder = _is_folder(os.lstat(located))
    except (FileNotFoundError, NotADirectoryError):
        return 0
    if not is_folder:
        os.remove(located)
    elif os.name == "posix":
        _remove_tree(session, os.path.realpath(located), parent=None)
    else:
        _remove_tree_by_path(session, os.path.realpath(located))
    return 0


def _remove_tree_by_path(session: Session, folder: bytes) -> None:
    """For Windows, which cannot go by descriptors."""
    with os.scandir(folder) as entries:
        for entry in entries:
            session.work(8 * _STEPS_PER_ENTRY)
            if _is_folder(entry.stat(follow_symlinks=False)):
                _remove_tree_by_path(session, entry.path)
            else:
                os.remove(entry.path)
    os.rmdir(folder)


def _remove_tree(session: Session, name: bytes | str, parent: int | None) -> None:
    """As `shutil.rmtree`, it goes by descriptors so that it follows no link. Unlike that, a limit can stop it."""
    folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                session.work(8 * _STEPS_PER_ENTRY)
                if entry.is_dir(follow_symlinks=False):
                    _remove_tree(session, entry.name, folder)
                else:
                    os.remove(entry.name, dir_fd=folder)
    finally:
        os.close(folder)
    os.rmdir(name, dir_fd=parent)


def cwd(session: Session) -> bytes:
    return with_slashes(session.folder) if os.path.isdir(session.folder) else b""


@fails(b"")
def path_abs(session: Session, path: bytes) -> bytes:
    located = os.path.join(session.folder, path)
    if not os.path.isabs(located):  # The working folder was deleted.
        return b""
    session.limits.charge(located.count(b"/") * _STEPS_PER_SEGMENT)
    if os.name == "nt":
        return with_slashes(os.path.abspath(located))
    return os.path.normpath(located).replace(b"//", b"/")  # POSIX lets two leading slashes stand.


def chdir(session: Session, path: bytes) -> int:
    if not (is_dir(session, path) and os.access(session.locate(path), os.X_OK)):
        return -1
    session.folder = os.path.realpath(session.locate(path))
    return 0


def temp_dir(session: Session) -> bytes:
    usual = session.environment.get(b"TEMP", b".") if os.name == "nt" else b"/tmp"
    return with_slashes(session.environment.get(b"TMPDIR") or usual)
