"""Encoded rows in shards, each of which is a random draw from the whole table."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from layerwise.errors import InputError
from layerwise.limits import describe_size
from layerwise.network.parameters import Array
from layerwise.streaming import sizing

NO_FOLD = -1


class Shard(NamedTuple):
    inputs: Array
    answers: Array  # each row's targets, then its weight, then the fold that holds it out

    @property
    def size(self) -> int:
        return len(self.inputs)

    def load(self) -> "Shard":
        return self

    def dealt(self, hands: int, random: np.random.Generator) -> Iterator["Shard"]:
        """Shuffle the rows, and yield equal shares of them."""
        shares = np.array_split(random.permutation(self.size), hands)
        for rows in (shares[number] for number in random.permutation(hands)):
            yield Shard(self.inputs[rows], self.answers[rows])

    @classmethod
    def joined(cls, shards: Sequence["Shard"]) -> "Shard":
        return cls(*map(np.concatenate, zip(*shards, strict=True)))


class Stored(Protocol):
    @property
    def size(self) -> int: ...

    def load(self) -> Shard: ...


@dataclass
class ShardFile:
    """Read whole, and not mapped: mapped pages would count as this process's memory."""

    path: Path
    size: int = 0

    def append(self, shard: Shard) -> None:
        for name, array in shard._asdict().items():
            with self.path.with_suffix(f".{name}").open("ab") as file:
                file.write(array.data)
        self.size += shard.size

    def load(self) -> Shard:
        arrays = (np.fromfile(self.path.with_suffix(f".{n}"), np.float32) for n in Shard._fields)
        return Shard(*(array.reshape(self.size, -1) for array in arrays))


def write_shards(
    batches: Iterable[Shard], n_bytes: int, folder: Path, seed: int
) -> list[ShardFile]:
    """Deal every batch among all the shards, so that the order of the file leaves no trace."""
    if n_bytes > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"Streaming needs {describe_size(n_bytes)} of disk in {folder.parent}, which has "
            f"{describe_size(free)} free. Set TMPDIR to a folder with more room."
        )
    count = 1 + n_bytes // (16 * sizing.batch_cells())
    files = [ShardFile(folder / str(number)) for number in range(count)]
    random = np.random.default_rng([seed, 3])
    for batch in batches:
        for file, share in zip(files, batch.dealt(count, random), strict=True):
            if share.size:
                file.append(share)
    return [file for file in files if file.size]
