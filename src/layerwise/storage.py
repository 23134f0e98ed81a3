"""The model file: a zip of one JSON record and plain arrays, sealed by a SHA-256 of all its bytes.

docs/model-format.md describes it. Reading runs no code from the file.
"""

import hashlib
import io
import math
import sys
import zipfile
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from layerwise import limits
from layerwise.errors import InputError
from layerwise.files import PathLike, replacing
from layerwise.model import Model
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Array, Parameters

FORMAT_VERSION = 1
RECORD = "layerwise.json"
DIGEST_LENGTH = 64  # hexadecimal digits, as the zip's comment, which ends the file

Extra = TypeVar("Extra")


class Saved(msgspec.Struct, Generic[Extra]):
    kind: str  # the public class that opens it
    model: Model
    settings: dict[str, Any] = {}  # that class's constructor arguments
    extra: Extra | None = None  # what it needs to go on training
    version: int = FORMAT_VERSION


class _Heading(msgspec.Struct):
    kind: str
    version: int


def save(saved: Saved[Any], path: PathLike) -> None:
    write_record(saved, path)


def load(path: PathLike, extras: dict[str, Any] | None = None) -> Saved[Any]:
    """Open a model. `extras` gives, by kind, the type of its `extra`, which is otherwise raw."""
    return read_record(path, lambda kind: Saved[(extras or {}).get(kind, Any)])  # type: ignore[misc]


def write_record(record: Any, path: PathLike) -> None:
    """Write any record of plain fields, arrays and parameters that has a `kind` and a `version`."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = bytes(DIGEST_LENGTH)
        text = msgspec.json.encode(record, enc_hook=_Writer(archive))
        archive.writestr(zipfile.ZipInfo(RECORD), text)
    body = buffer.getbuffer()[:-DIGEST_LENGTH]
    with replacing(path) as file:
        file.write(body)
        file.write(hashlib.sha256(body).hexdigest().encode())


def read_record(path: PathLike, type_for_kind: Any) -> Any:
    content = _verified_bytes(Path(path))
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            unpacked = sum(max(member.file_size, member.compress_size) for member in members)
            if any(member.compress_type for member in members) or unpacked > len(content):
                raise ValueError("its members are compressed or overlap")
            text = archive.read(RECORD)
            heading = msgspec.json.decode(text, type=_Heading)
            if heading.version <= FORMAT_VERSION:
                kind = type_for_kind(heading.kind)
                return msgspec.json.decode(text, type=kind, dec_hook=_Reader(archive))
    except Exception as error:  # a sealed file that fails here was not written by layerwise
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} is not a valid layerwise model: {reason}") from error
    raise InputError(
        f"{path} has format version {heading.version}, and this layerwise reads up to "
        f"{FORMAT_VERSION}. Upgrade layerwise to open it."
    )


def _verified_bytes(path: Path) -> bytes:
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a layerwise model.")
    size = path.stat().st_size
    if size > limits.MAX_MODEL_BYTES:
        most = limits.describe_size(limits.MAX_MODEL_BYTES)
        raise InputError(f"{path} is larger than the limit for a model file, {most}.")
    limits.check_memory(3 * size, f"Opening {path}")
    with path.open("rb") as file:
        content = file.read(size)  # a device has no size, and may have no end
    digest = hashlib.sha256(memoryview(content)[:-DIGEST_LENGTH]).hexdigest().encode()
    if content[-DIGEST_LENGTH:] == digest:
        return content
    if b"arrays/0.npy" in content[:100] or RECORD.encode() in content[-1000:]:
        raise InputError(f"{path} is damaged: its checksum does not match. Copy or train it again.")
    raise InputError(f"{path} is not a layerwise model, or is damaged.")


def _plain_items(items: list[Any]) -> list[Any]:
    """JSON would turn a date or bytes into text, which would come back as another value."""
    for item in items:
        if not isinstance(item, str | int | float | np.number | np.bool_ | None):
            raise InputError(f"A value of type {type(item).__name__} cannot be saved in a model.")
    return items


class _Writer:
    """Turns what JSON cannot hold into references to members of the zip."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.written: dict[int, Any] = {}

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Parameters):  # once, however often the record refers to them
            if id(value) not in self.written:
                arrays = {name: self(array) for name, array in value.arrays().items()}
                self.written[id(value)] = {"architecture": value.architecture, "arrays": arrays}
            return self.written[id(value)]
        if not isinstance(value, np.ndarray):
            raise InputError(f"A value of type {type(value).__name__} cannot be saved in a model.")
        if value.dtype.kind in "OT":
            return _plain_items(value.tolist())
        name = f"arrays/{len(self.archive.filelist)}.npy"
        with self.archive.open(
            zipfile.ZipInfo(name), "w", force_zip64=value.nbytes > 2**30
        ) as file:
            np.lib.format.write_array(file, np.ascontiguousarray(value), (1, 0), allow_pickle=False)
        return name


class _Reader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.parameters: dict[str, Parameters] = {}
        self.unread = set(archive.namelist())  # each is read once, which bounds the memory used

    def __call__(self, kind: type, value: Any) -> Any:
        if kind is Parameters:
            return self._parameters(value)
        return np.array(_plain_items(value), object) if type(value) is list else self._array(value)

    def _parameters(self, value: Any) -> Parameters:
        key = value["arrays"]["weights.0"]
        if key not in self.parameters:
            architecture = msgspec.convert(value["architecture"], Architecture)
            arrays = {name: self._array(member) for name, member in value["arrays"].items()}
            if sum(array.size for array in arrays.values()) != architecture.n_parameters:
                raise ValueError("the arrays do not fit the architecture")
            if {array.dtype.name for array in arrays.values()} not in ({"float32"}, {"float64"}):
                raise ValueError("the weights are neither all float32 nor all float64")
            if not all(np.isfinite(array).all() for array in arrays.values()):
                raise ValueError("a weight is not a finite number")
            self.parameters[key] = Parameters.from_arrays(architecture, arrays)
        return self.parameters[key]

    def _array(self, name: str) -> Array:
        self.unread.remove(name)
        file = io.BytesIO(self.archive.read(name))
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if dtype.kind not in "biufmMSU" or (dtype.kind == "f" and dtype.itemsize > 8):
            raise ValueError(f"{name} holds {dtype}")
        # Unlike np.load, this cannot allocate more than the file holds.
        values = np.frombuffer(file.getbuffer(), dtype, math.prod(shape), file.tell())
        values = values.reshape(shape).astype(dtype.newbyteorder("="))
        if dtype.kind == "U" and values.ravel().view(np.uint32).max(initial=0) > sys.maxunicode:
            raise ValueError(f"{name} is not text")
        return values
