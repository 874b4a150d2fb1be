"""Reading a file within the memory that there is, and writing one all or nothing."""

import bz2
import gzip
import io
import lzma
import os
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from ..canonical.limits import require_memory
from ..errors import TooLargeError
from ..model.arrays import Array

PathLike: TypeAlias = str | os.PathLike[str]

COMPRESSIONS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_CHUNK = 1 << 25
_PARSING_COST = 10  # bytes of memory for a byte of text, at worst
_LARGEST_RATIO, _ANY_RATIO = 2000, 250e6  # real data packs about tenfold; up to 250 MB, any ratio is read
_SMALLER = "Read a part of it, or use a machine with more memory."


def read_text(path: Path, encoding: str = "utf-8-sig") -> str:
    """The file's text, decompressed if its suffix says so, with plain line ends."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        require_memory(_PARSING_COST * size, f"Reading {path}", _SMALLER)
        content = _expanded(file, size, path) if path.suffix.lower() in COMPRESSIONS else file.read()
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except (UnicodeError, LookupError) as error:
        raise ValueError(f"it is not text in {encoding} ({error}). Save it as UTF-8, or name its encoding.") from None
    if (position := text.find("\0")) >= 0:
        line = text.count("\n", 0, position) + 1
        raise ValueError(f"line {line} holds a NUL character, so this is not text in {encoding}.")
    return text


def _expanded(file: IO[bytes], size: int, path: Path) -> bytes:
    chunks: list[bytes] = []
    try:
        with COMPRESSIONS[path.suffix.lower()](file) as stream:
            while chunk := stream.read(_CHUNK):
                chunks.append(chunk)
                if len(chunk) == _CHUNK:  # the ratio so far foretells the whole, long before memory is short
                    whole = len(chunks) * _CHUNK * max(size / file.tell(), 1)
                    what = f"Reading {path}, which expands to {whole / 1e9:,.1f} GB or more,"
                    require_memory(_PARSING_COST * whole, what, _SMALLER)
                    if whole > max(_ANY_RATIO, _LARGEST_RATIO * size):
                        raise TooLargeError(
                            f"{what} is refused: that is over {_LARGEST_RATIO:,} times its size. "
                            "If it is real data, decompress it first."
                        )
    except _DAMAGE as error:
        raise ValueError(f"it is truncated, damaged or not a {path.suffix} file ({error}).") from None
    return b"".join(chunks)


def read_arrays(path: Path, kind: str, cost: float = 2) -> dict[str, Array]:
    """The arrays of a .npz or .npy file, never unpickled. ``cost`` is the memory needed for each byte of them."""
    with path.open("rb") as file:
        try:
            size = path.stat().st_size
            if zipfile.is_zipfile(file):
                with zipfile.ZipFile(file) as archive:
                    size = sum(member.file_size for member in archive.infolist())
            require_memory(cost * size, f"Reading {path}, which expands to {size / 1e9:,.1f} GB,", _SMALLER)
            file.seek(0)
            if not file.read(6).startswith((b"PK", np.lib.format.MAGIC_PREFIX)):
                raise ValueError("it does not start like one")
            file.seek(0)
            content = np.load(file, allow_pickle=False)
            return {"": content} if isinstance(content, np.ndarray) else {k: np.asarray(content[k]) for k in content}
        except TooLargeError:
            raise
        except Exception as error:  # zipfile and NumPy have a dozen ways to report damage
            raise ValueError(f"it is truncated, damaged or not {kind} ({error}).") from None


@contextmanager
def naming(path: PathLike) -> Iterator[Path]:
    """Puts the file's name before every complaint about its content."""
    try:
        yield Path(path)
    except TooLargeError:
        raise
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """A file that takes the place of ``path`` only once it is complete."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device cannot be replaced
        with open(path, "wb") as device:
            yield device
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
