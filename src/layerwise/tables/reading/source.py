"""From a path or standard input to bytes, and from bytes to text."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from layerwise.errors import note
from layerwise.files import PathLike
from layerwise.limits import MAX_GZIP_BYTES, check_memory, describe_size
from layerwise.tables.reading.options import Request

# A file on disk stays there, so that Polars can map it. Anything else is held as bytes.
Content = Path | bytes

_CHUNK_BYTES = 2**22
# With more candidates than these, short files are taken for the wrong one.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp949"]


def name_of(source: PathLike) -> str:
    return "standard input" if os.fspath(source) == "-" else os.fspath(source)


@contextmanager
def refusing_faults(request: Request) -> Iterator[None]:
    """Turn what the system and gzip raise into one clear line."""
    try:
        yield
    except FileNotFoundError:
        raise request.refusal("there is no such file.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise request.refusal(f"the gzip file is damaged or cut short ({error}).") from None
    except OSError as error:
        raise request.refusal(f"it cannot be read: {error.strerror or error}.") from None
    except MemoryError:
        raise request.refusal("there is not enough memory to read it.") from None


def locate(source: PathLike, request: Request) -> Content:
    """Return the content as it is stored. A pipe can be read only once, so it is read now."""
    if os.fspath(source) == "-":
        return _read_all(sys.stdin.buffer, request)
    path = Path(source).expanduser()
    if path.is_file():
        return path.absolute()
    with path.open("rb") as stream:
        return _read_all(stream, request)


@contextmanager
def unpacking(content: Content) -> Iterator[BinaryIO]:
    """Open the content, through gzip if it is packed."""
    with open_content(content) as stream:
        yield cast(BinaryIO, gzip.GzipFile(fileobj=stream)) if is_packed(content) else stream


def load(source: PathLike, request: Request) -> Content:
    """Return the content, unpacked."""
    content = locate(source, request)
    if not is_packed(content):
        return content
    with unpacking(content) as stream:
        return _read_all(stream, request)


def open_content(content: Content) -> BinaryIO:
    return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)


def head_of(content: Content, n_bytes: int = -1) -> bytes:
    with open_content(content) as stream:
        return stream.read(n_bytes)


def is_packed(content: Content) -> bool:
    return head_of(content, 2) == b"\x1f\x8b"  # gzip


def size_of(content: Content) -> int:
    return content.stat().st_size if isinstance(content, Path) else len(content)


def chunks_of(stream: BinaryIO, size: int = _CHUNK_BYTES) -> Iterator[bytes]:
    return iter(lambda: stream.read(size), b"")


def decode(content: Content, request: Request) -> str:
    """Return the content as text, in the stated encoding or else the likeliest."""
    data = head_of(content)
    encoding = request.options.encoding or likeliest_encoding(data)
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except (LookupError, ValueError) as error:
        raise request.refusal(
            f"it is not a table in {encoding} ({error}); name its encoding with --encoding."
        ) from None
    if not request.options.encoding and not encoding.startswith("utf") and not text.isascii():
        note(request.about(f"read as {encoding}; if the text looks wrong, pass --encoding."))
    return text


def likeliest_encoding(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data))
    return codecs.lookup(found["encoding"] or "utf-8").name


def _read_all(stream: BinaryIO, request: Request) -> bytes:
    held = io.BytesIO()
    for chunk in chunks_of(stream):
        held.write(chunk)
        if held.tell() > MAX_GZIP_BYTES:
            raise request.refusal(f"it unpacks to over {describe_size(MAX_GZIP_BYTES)}, the limit.")
        check_memory(2 * held.tell(), f"Reading just the start of {request.name}")
    return held.getvalue()
