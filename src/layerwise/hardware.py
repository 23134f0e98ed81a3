"""Where an ensemble's members are trained."""

from dataclasses import dataclass

from layerwise.training.ensemble.team import LocalTeam, Team, Watcher


@dataclass(frozen=True)
class Hardware:
    n_jobs: int | None = None

    def team(self, watchers: tuple[Watcher, ...] = ()) -> Team:
        return LocalTeam(self.n_jobs, watchers)
