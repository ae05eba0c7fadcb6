"""Writes that either finish or leave the destination as it was."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from rowmint.errors import RowmintError
from rowmint.sources.files import STANDARD_STREAM, is_stream


def is_outlet(path: Path) -> bool:
    """Whether a path is a stream, or stands for one that this process has open, whatever is at its other end."""
    return is_stream(path) or path == Path("/dev/stdout") or path.parent == Path("/dev/fd")


def check_output(path: Path, *others: Path | None) -> None:
    """Refuse, before any work is done, a destination that cannot be written or that is one of the other files."""
    path = path.expanduser()
    if is_outlet(path):
        return
    if path.is_dir():
        raise RowmintError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not path.parent.is_dir():
        raise RowmintError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise RowmintError(f"Cannot write {path}: permission denied. Choose another folder.")
    for other in (each.expanduser() for each in others if each):
        same = path.samefile(other) if path.exists() and other.exists() else path.resolve() == other.resolve()
        if same or other.resolve() in path.resolve().parents:
            raise RowmintError(f"Writing {path} would change {other}, which this run also uses. Choose another name.")


@contextmanager
def output_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once the block succeeds. A stream gets its bytes as they come."""
    if not is_outlet(path.expanduser()):
        with atomic_path(path) as partial, partial.open("wb") as file:
            yield file
        return
    opened = nullcontext(sys.stdout.buffer) if path == STANDARD_STREAM else path.expanduser().open("ab")
    with _explained(path), opened as stream:
        yield stream
        stream.flush()


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A hidden path to write to, which takes the place of `path` once the block succeeds."""
    check_output(path)
    if is_outlet(path.expanduser()):
        with TemporaryDirectory(prefix="rowmint-") as scratch, output_file(path) as stream:
            yield (whole := Path(scratch, "output"))
            stream.write(whole.read_bytes())
        return
    final = path.expanduser().resolve()
    partial = final.with_name(f".{final.name}.{secrets.token_hex(4)}.partial")
    try:
        with _explained(path):
            yield partial
            with partial.open("r+b") as written:
                os.fsync(written.fileno())
            if final.exists():
                shutil.copymode(final, partial)
            partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has seen enough, as `head` does
    except OSError as error:
        raise RowmintError(f"Cannot write {path}: {error.strerror or error}.") from error
