"""Writes that either finish or leave the destination as it was."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rowmint.errors import RowmintError


def check_output(path: Path, *others: Path | None) -> None:
    """Refuse, before any work is done, a destination that cannot be written or that is one of the other files."""
    if path.is_dir():
        raise RowmintError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not path.parent.is_dir():
        raise RowmintError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise RowmintError(f"Cannot write {path}: permission denied. Choose another folder.")
    for other in filter(None, others):
        same = path.samefile(other) if path.exists() and other.exists() else path.resolve() == other.resolve()
        if same or other.resolve() in path.resolve().parents:
            raise RowmintError(f"Writing {path} would change {other}, which this run also uses. Choose another name.")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A hidden path to write to, which takes the place of `path` once the block succeeds."""
    check_output(path)
    final = path.resolve()
    partial = final.with_name(f".{final.name}.{secrets.token_hex(4)}.partial")
    try:
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        if final.exists():
            shutil.copymode(final, partial)
        partial.replace(final)
    except OSError as error:
        raise RowmintError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        partial.unlink(missing_ok=True)
