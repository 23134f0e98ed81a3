"""Where an ensemble's members are trained."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from typing import Any

from layerwise.errors import InputError
from layerwise.gpu.devices import find_device
from layerwise.training.ensemble.team import LocalTeam, Team, Watcher


@dataclass(frozen=True)
class Hardware:
    n_jobs: int | None = None
    device: str | None = None  # "cuda", "cuda:1" or "torch:cpu"; None is the compiled engine

    def __post_init__(self) -> None:
        self._torch_device()  # refuse one that is not there, before any work is done

    def _torch_device(self) -> Any:
        return None if self.device in (None, "cpu") else find_device(str(self.device))
    scheduler: Any = None  # a Dask scheduler's address, or a client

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
        if (device := self._torch_device()) is not None:
            from layerwise.gpu.team import TorchTeam

            return TorchTeam(device, self.n_jobs, watchers)
        return LocalTeam(self.n_jobs, watchers)
