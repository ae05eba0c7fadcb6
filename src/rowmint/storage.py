"""One versioned safetensors file of JSON and arrays. Nothing in it is code."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from rowmint.errors import RowmintError
from rowmint.migration import MIGRATIONS
from rowmint.sources import atomic_path

FORMAT_VERSION = 2
CONTENTS = ("model", "checkpoint")
DOCUMENT = "document.json"  # stored as an array of bytes, since safetensors limits the size of its header

Arrays = dict[str, np.ndarray]


def write(path: Path, content: str, document: dict[str, Any], arrays: Arrays) -> None:
    text = json.dumps(document, separators=(",", ":")).encode()
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    arrays[DOCUMENT] = np.frombuffer(text, np.uint8)
    label = {"content": content, "version": FORMAT_VERSION, "sha256": _digest(arrays)}
    with atomic_path(path) as partial:
        partial.write_bytes(safetensors.numpy.save(arrays, {"rowmint": json.dumps(label)}))


@contextmanager
def opened(path: Path, content: str) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """A file's document and arrays. Only its checksum says that it is damaged; other failures name their cause."""
    path = path.expanduser()
    if not path.is_file():
        raise RowmintError(f"There is no file {path}. Check the path.")
    try:
        version, arrays = _verified(path, content)
        document = json.loads(arrays.pop(DOCUMENT).tobytes())
        if version != FORMAT_VERSION:
            MIGRATIONS[content, version](document, arrays)
        yield document, arrays
    except RowmintError:
        raise
    except Exception as error:
        raise RowmintError(f"Cannot open {path}: {_cause(error)}") from error


def _verified(path: Path, content: str) -> tuple[int, Arrays]:
    """The format version and the arrays of a file that is as it was written."""
    damaged = RowmintError(f"{path} is damaged or is not a rowmint {content}. Copy it again, or fit again.")
    path.open("rb").close()  # safetensors reports a file that it may not read as missing
    try:
        with safetensors.safe_open(path, "numpy") as file:
            label = json.loads(file.metadata()["rowmint"])
            found, version, digest = label["content"], label["version"], label["sha256"]
            if version > FORMAT_VERSION:
                raise RowmintError(f"{path} was saved by a newer rowmint (format {version}). Upgrade rowmint.")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise damaged from error
    if digest != _digest(arrays) or found not in CONTENTS or version < 1:
        raise damaged
    if found != content:
        raise RowmintError(f"{path} is a rowmint {found}, not a {content}. Give the {content}'s file.")
    if version != FORMAT_VERSION and (content, version) not in MIGRATIONS:
        raise RowmintError(f"{path} is a {content} of an older rowmint, which this one cannot use. Fit again.")
    return version, arrays


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError) or re.search("allocate memory|out of memory", str(error)):  # torch's words
        return "there is not enough memory. Close other programs, or use a larger machine."
    if isinstance(error, ImportError):
        return f"it needs a package that is missing ({error}). Install it."
    if isinstance(error, OSError):
        return f"{error.strerror or error}."
    reason = f"{type(error).__name__}: {error}".splitlines()[0]
    return f"it is intact, but this rowmint cannot use it ({reason}). Use the version that saved it, or fit again."


def is_stored(path: Path) -> bool:
    """Whether a file starts as the ones written here do."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b'{"__metadata__":{"rowmint"' in file.read(64)


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `prefixed`."""
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def _digest(arrays: Arrays) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()
