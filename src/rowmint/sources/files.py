"""The bytes behind a path: a pipe's are kept so that they can be read again, and compression is undone."""

import bz2
import gzip
import io
import lzma
import shutil
import sys
import zipfile
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from rowmint.errors import RowmintError
from rowmint.sources.formats import FORMATS, TEXT_FORMATS, Format, true_suffix

STANDARD_STREAM = Path("-")
SIGNATURE_BYTES = 256
WORKBOOK_MEMBERS = {"xl/workbook.xml": ".xlsx", "xl/workbook.bin": ".xlsb", "content.xml": ".ods"}


def is_stream(path: Path) -> bool:
    """Whether a path is `-`, a pipe or a device, which cannot be read twice or replaced."""
    return path == STANDARD_STREAM or (path.exists() and not path.is_file() and not path.is_dir())


@dataclass(frozen=True)
class TableFile:
    path: Path  # on disk
    suffix: str  # of the format, under any compression
    compression: str = ""
    scratch: TemporaryDirectory[str] | None = None  # holds a private copy, which goes when this object does

    @classmethod
    def at(cls, path: Path) -> "TableFile":
        if path.is_dir():
            return cls(path, ".parquet")
        file = cls(path, path.suffix.lower())
        if is_stream(path):
            with nullcontext(sys.stdin.buffer) if path == STANDARD_STREAM else path.open("rb") as stream:
                file = cls._copy_of(stream, file.suffix)
        file = file._recognised()
        if file.suffix not in OPENERS:
            return file
        inner = Path(_only_member(file.path) if file.suffix == ".zip" else path.stem)
        file = cls(file.path, inner.suffix.lower(), file.suffix, file.scratch)._recognised()
        if file.format in TEXT_FORMATS and file.suffix not in OPENERS:
            return file
        with file.open() as stream:  # the other formats are read out of order
            file = cls._copy_of(stream, file.suffix)
        return file._recognised()

    @property
    def format(self) -> Format:
        return FORMATS.get(self.suffix, "delimited")

    def open(self) -> IO[bytes]:
        return OPENERS.get(self.compression, open)(self.path, "rb")

    def open_text(self, encoding: str) -> IO[str]:
        return io.TextIOWrapper(self.open_encoded(encoding), encoding, newline="")

    def open_encoded(self, encoding: str) -> IO[bytes]:
        """The bytes of text, without the NULs that some programs pad it with."""
        is_wide = b"\0" in "a".encode(encoding)
        return self.open() if is_wide else io.BufferedReader(_WithoutNuls(self.open()))

    @classmethod
    def _copy_of(cls, stream: IO[bytes], suffix: str) -> "TableFile":
        scratch = TemporaryDirectory(prefix="rowmint-")
        path = Path(scratch.name, f"table{suffix}")
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        return cls(path, suffix, scratch=scratch)

    def _recognised(self) -> "TableFile":
        with self.open() as stream:
            suffix = true_suffix(self.suffix, stream.read(SIGNATURE_BYTES))
        if suffix == ".zip" and not self.compression:  # as workbooks are
            with zipfile.ZipFile(self.path) as archive:
                suffix = next(
                    (WORKBOOK_MEMBERS[name] for name in archive.namelist() if name in WORKBOOK_MEMBERS), suffix
                )
        return TableFile(self.path, suffix, self.compression, self.scratch)


class _WithoutNuls(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while block := self.stream.read(len(buffer)):
            if kept := block.replace(b"\0", b""):
                buffer[: len(kept)] = kept
                return len(kept)
        return 0

    def close(self) -> None:
        self.stream.close()
        super().close()


def _only_member(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        files = [each for each in archive.infolist() if not each.is_dir()]
    members = [each for each in files if not Path(each.filename).name.startswith(".")]  # macOS adds hidden ones
    if len(members) != 1:
        raise RowmintError(f"it holds {len(members)} files. Unpack the one that you want.")
    if members[0].flag_bits & 1:
        raise RowmintError("it is locked with a password. Unpack it first.")
    return members[0].filename


def _open_zip(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(_only_member(path))


OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}
