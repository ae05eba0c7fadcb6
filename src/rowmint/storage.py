"""One versioned safetensors file of JSON and arrays. Nothing in it is code."""

import hashlib
import json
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
    """A file's document and arrays. Whatever fails in reading them, or in the block, is the file's fault."""
    if not path.is_file():
        raise RowmintError(f"There is no file {path}. Check the path.")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            label = json.loads(file.metadata()["rowmint"])
            if label["version"] > FORMAT_VERSION:
                raise RowmintError(f"{path} was saved by a newer rowmint (format {label['version']}). Upgrade rowmint.")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if label != {"content": content, "version": label["version"], "sha256": _digest(arrays)}:
            raise ValueError("wrong label")
        document = json.loads(arrays.pop(DOCUMENT).tobytes())
        if label["version"] != FORMAT_VERSION:
            MIGRATIONS[content, label["version"]](document, arrays)
        yield document, arrays
    except RowmintError:
        raise
    except Exception as error:
        raise RowmintError(f"{path} is damaged or is not a rowmint {content}. Copy it again, or fit again.") from error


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
