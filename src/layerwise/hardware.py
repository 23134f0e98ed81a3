"""Where an ensemble's members are trained."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from layerwise.errors import InputError
from layerwise.gpu.devices import find_device
from layerwise.training.ensemble.team import LocalTeam, Team, Watcher


@dataclass(frozen=True)
class Hardware:
    n_jobs: int | None = None
    device: str | None = None  # "cuda", "cuda:1" or "torch:cpu"; None is the compiled engine
    scheduler: Any = None  # a Dask scheduler's address, or a client

    def __post_init__(self) -> None:
        if self.device == "cpu":
            object.__setattr__(self, "device", None)
        if self.device is not None:
            find_device(self.device)  # refuse one that is not there, before any work is done

    @contextmanager
    def open_team(self, watchers: tuple[Watcher, ...] = ()) -> Iterator[Team]:
        if self.scheduler is None:
            yield self.team(watchers)
            return
        if self.device:
            raise InputError("Choose a device or a scheduler: workers train on their CPUs.")
        from layerwise.cluster.connection import connected
        from layerwise.cluster.team import ClusterTeam

        with connected(self.scheduler) as client:
            yield ClusterTeam(client, self.n_jobs, watchers)

    def team(self, watchers: tuple[Watcher, ...] = ()) -> Team:
        if self.device:
            from layerwise.gpu.team import TorchTeam

            return TorchTeam(find_device(self.device), self.n_jobs, watchers)
        return LocalTeam(self.n_jobs, watchers)
