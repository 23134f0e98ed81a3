"""IDX files, the format of MNIST: a type, a shape, then big-endian values."""

import math
import struct
from pathlib import Path

import numpy as np

from layerwise.errors import InputError
from layerwise.files import PathLike
from layerwise.limits import MAX_IDX_BYTES, check_memory, describe_size
from layerwise.tables.reading.options import Request
from layerwise.tables.reading.source import chunks_of, locate, name_of, refusing_faults, unpacking

_TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_MAX_DIMENSIONS = 32


def starts_as_idx(head: bytes) -> bool:
    return len(head) >= 4 and head[:2] == b"\0\0" and head[2] in _TYPES and head[3] > 0


def is_idx(path: PathLike) -> bool:
    """Tell whether a file, gzipped or not, is IDX. Pipes are not tried: a look would drain them."""
    try:
        with refusing_faults(Request(name_of(path))):
            if not (file := Path(path).expanduser()).is_file():
                return False
            with unpacking(file) as stream:
                return starts_as_idx(stream.read(4))
    except InputError:
        return False


def read_idx(path: PathLike) -> np.ndarray:
    """Return the array in an IDX file, gzipped or not, in the machine's byte order."""
    request = Request(name_of(path))
    with refusing_faults(request), unpacking(locate(path, request)) as stream:
        magic = stream.read(4)
        if not starts_as_idx(magic) or magic[3] > _MAX_DIMENSIONS:
            raise request.refusal("it is not an IDX file.")
        sizes = stream.read(4 * magic[3])
        if len(sizes) < 4 * magic[3]:
            raise request.refusal("the IDX file is cut short within its header.")
        shape = struct.unpack(f">{magic[3]}I", sizes)
        dtype = np.dtype(_TYPES[magic[2]])
        promised = math.prod(shape) * dtype.itemsize
        if not promised:
            raise request.refusal(f"the IDX file is empty: its shape is {shape}.")
        if promised > MAX_IDX_BYTES:
            limit = describe_size(MAX_IDX_BYTES)
            raise request.refusal(f"its shape {shape} is over the IDX limit of {limit}.")
        check_memory(promised, f"Reading {request.name}")
        # Grown as bytes arrive, so that a false header allocates nothing.
        data = bytearray()
        for chunk in chunks_of(stream):
            data += chunk
            if len(data) > promised:
                raise request.refusal(f"the IDX file holds more than its shape {shape} allows.")
    if len(data) < promised:
        raise request.refusal(f"the IDX file is cut short: {len(data):,} of {promised:,} bytes.")
    values = np.frombuffer(data, dtype).reshape(shape)
    return values if dtype.isnative else values.byteswap(inplace=True).view(dtype.newbyteorder())
