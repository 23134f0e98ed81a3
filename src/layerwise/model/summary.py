"""How a model was trained, and how it scored."""

from msgspec import Struct


class Summary(Struct, frozen=True):
    rows: int
