"""Checks on constructor arguments, with errors that name the parameter."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from layerwise.errors import InputError

LARGEST = 1e38  # that either precision can hold


class Rule(NamedTuple):
    wording: str
    accepts: Callable[[Any], Any]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.wording}, or {other.wording}", lambda x: self.accepts(x) or other.accepts(x)
        )


def one_of(*choices: Any) -> Rule:
    return Rule(
        " or ".join(map(repr, choices)),
        lambda x: (x is None or isinstance(x, str | float)) and x in choices,
    )


def number(wording: str, test: Callable[[Any], Any]) -> Rule:
    # The built-in types come first because the abstract ones are slow to test for.
    return Rule(f"a number {wording}", lambda x: isinstance(x, (float, int, Real)) and test(x))


INTEGER = Rule("an integer", lambda x: isinstance(x, (int, Integral)))
COUNT = Rule("an integer above 0", lambda x: INTEGER.accepts(x) and x > 0)
FLAG = Rule("True or False", lambda x: isinstance(x, bool | np.bool_))
NONE = one_of(None)
POSITIVE = number("above 0", lambda x: 0 < x < LARGEST)
NON_NEGATIVE = number("from 0 up", lambda x: 0 <= x < LARGEST)
BELOW_ONE = number("from 0 to below 1", lambda x: 0 <= x < 1)
PROPORTION = number("between 0 and 1", lambda x: 0 < x < 1)
SEED = NONE | Rule(
    "an integer from 0 to 2**32 - 1, or a RandomState",
    lambda x: isinstance(x, np.random.RandomState) or (INTEGER.accepts(x) and 0 <= x < 2**32),
)
CLASS_WEIGHT = one_of(None, "balanced") | Rule("a dict", lambda x: isinstance(x, Mapping))


def check_settings(estimator: Any, rules: Mapping[str, Rule]) -> None:
    for name, rule in rules.items():
        if not rule.accepts(value := getattr(estimator, name)):
            raise InputError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {rule.wording}. "
                f"Got {value!r} instead."
            )
