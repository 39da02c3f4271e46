"""Files to bytes, and bytes to text."""

from __future__ import annotations

import os
import zlib
from functools import partial
from io import BufferedIOBase, BytesIO
from itertools import islice

from charset_normalizer import from_bytes

from ponder.errors import DataError
from ponder.limits import ALWAYS_UNPACKED, MAX_FILE_BYTES, MAX_PACKING_RATIO
from ponder.runtime.inputs import note_input

GZIP_MARK = b"\x1f\x8b"
GZIP_FAULTS = (OSError, EOFError, zlib.error)

_BLOCK = 2**16  # a much larger buffer takes longer to allocate than a small file takes to read
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def unpacked_limit(packed_size: int) -> int:
    """The most that a gzip file of this size may hold."""
    return max(ALWAYS_UNPACKED, MAX_PACKING_RATIO * packed_size)


def _read_past(stream: BufferedIOBase, limit: int) -> bytes:
    """All that the stream holds, or a little more than `limit`. One large `read` would reserve that much."""
    return b"".join(islice(iter(partial(stream.read, _BLOCK), b""), limit // _BLOCK + 1))


def unpack(data: bytes) -> bytes:
    """What a gzip file holds; any other bytes as they are."""
    if not data.startswith(GZIP_MARK):
        return data
    from gzip import GzipFile

    limit = min(MAX_FILE_BYTES, unpacked_limit(len(data)))
    try:
        content = _read_past(GzipFile(fileobj=BytesIO(data)), limit)
    except GZIP_FAULTS as error:
        raise DataError(f"the gzip file is damaged: {error}") from None
    if len(content) > limit:
        raise DataError(
            f"the gzip file unpacks to more than {limit >> 20} MB, the limit for a file of its size",
            hint="if you trust the file, unpack it first",
        )
    return content


def read_file(path: str | os.PathLike[str], kind: str = "") -> bytes:
    """A file's content, unpacked if it is gzipped. `kind` is as for `note_input`."""
    note_input(path, kind)
    with open(path, "rb") as file:
        if (
            os.fstat(file.fileno()).st_size > MAX_FILE_BYTES
            or len(data := _read_past(file, MAX_FILE_BYTES)) > MAX_FILE_BYTES
        ):
            raise DataError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    return unpack(data)


def encoding_of(data: bytes) -> str:
    """No text is sampled, so only a byte-order mark and validity count. Statistics misread short files."""
    return from_bytes(data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False)[
        0
    ].encoding


def decode(data: bytes) -> str:
    """The text, without a byte-order mark, and with every line ending in a line feed."""
    text = data.decode(encoding_of(data)).removeprefix("\ufeff")
    if "\0" in text:
        raise DataError("the file is not text", hint="save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: str | os.PathLike[str]) -> str:
    return decode(read_file(path))
