"""Deciding, from the clock, whether helper threads pay.

Handing rows and weights between cores costs five times more when they share no cache, and more
still on a busy machine, and either can change during a run. The shares of a step are fixed, so
whether helpers come changes the speed and never the result.
"""

import time

TRIAL_SECONDS = 0.0006  # long enough to outweigh a helper's waking
TRIAL_STEPS = 3
PATIENCE = 40  # a failed trial is followed by this many times its cost without another


class Helpers:
    def __init__(self, likely_to_pay: bool) -> None:
        self._wanted, self._on_trial = likely_to_pay, False
        self._seconds_per_chunk = 0.0
        self._next_trial = time.perf_counter() + PATIENCE * TRIAL_SECONDS / 4

    def plan(self, most_chunks: int) -> tuple[bool, int]:
        """Return whether to call for help, and how many chunks to take."""
        self._began = time.perf_counter()
        self._on_trial = self._seconds_per_chunk > 0 and self._began > self._next_trial
        if not self._on_trial:
            return self._wanted, most_chunks
        trial = max(TRIAL_STEPS, int(TRIAL_SECONDS / self._seconds_per_chunk))
        return not self._wanted, min(most_chunks, trial)

    def record(self, chunks: int) -> None:
        now = time.perf_counter()
        seconds = now - self._began
        if self._on_trial:
            lost = seconds - chunks * self._seconds_per_chunk
            self._next_trial = now + PATIENCE * max(lost, TRIAL_SECONDS / 2)
            if lost > 0:
                return
            self._wanted = not self._wanted
        self._seconds_per_chunk = seconds / chunks
