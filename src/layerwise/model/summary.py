"""How a model was trained, and how it scored."""

from msgspec import Struct

Scores = dict[str, float]


class History(Struct, frozen=True):
    """One network's losses after each round of its training."""

    name: str
    training: list[float]
    validation: list[float]
    best_round: int  # from 1


class OperatingPoint(Struct, frozen=True):
    threshold: float
    precision: float
    recall: float


class Summary(Struct, frozen=True):
    """All scores are from rows that the scoring networks neither trained nor stopped on."""

    rows: int
    scored_rows: int
    scored_on: str  # which rows those are, in words
    scores: Scores
    baselines: dict[str, Scores]  # "constant" and "linear", on the same rows
    learned: bool  # better than the constant, beyond sampling error
    histories: tuple[History, ...] = ()
    operating_points: tuple[OperatingPoint, ...] = ()  # for two classes, by falling threshold
