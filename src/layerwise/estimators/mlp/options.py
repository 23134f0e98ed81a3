"""The constructor arguments that both estimators share, and what they ask of the engine."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from layerwise import settings as rules
from layerwise.errors import InputError
from layerwise.formulas.activations import ACTIVATIONS
from layerwise.formulas.optimizers import Constants
from layerwise.network.solver import Pace, Solver
from layerwise.settings import check_settings, one_of
from layerwise.training.loop import Plan

# With fewer rows, a first batch cannot tell a small column from a quiet stretch of a normal one.
ROWS_TO_TELL_SCALE = 20
HIDDEN = [
    name for name, formula in ACTIVATIONS.items() if not formula.output_only and name != "step"
]

RULES = {
    "activation": one_of("logistic", *HIDDEN),
    "solver": one_of("adam", "sgd", "lbfgs"),
    "batch_size": one_of("auto") | rules.COUNT,
    "learning_rate": one_of("constant", "invscaling", "adaptive", "cosine"),
    "random_state": rules.SEED,
    "verbose": rules.FLAG | rules.INTEGER,
    "momentum": rules.number("from 0 to 1", lambda x: 0 <= x <= 1),
    "n_iter_no_change": rules.COUNT | one_of(np.inf),
    "standardize": one_of("auto") | rules.FLAG,
    "max_time": rules.NONE | rules.POSITIVE,
    "n_jobs": rules.NONE | rules.INTEGER,
    **dict.fromkeys(["max_iter", "max_fun"], rules.COUNT),
    **dict.fromkeys(["learning_rate_init", "epsilon"], rules.POSITIVE),
    **dict.fromkeys(["alpha", "power_t", "tol", "weight_decay"], rules.NON_NEGATIVE),
    **dict.fromkeys(["validation_fraction", "beta_1", "beta_2", "dropout"], rules.BELOW_ONE),
    **dict.fromkeys(["shuffle", "warm_start", "nesterovs_momentum", "early_stopping"], rules.FLAG),
}


@dataclass(eq=False, repr=False)
class Options:
    _: KW_ONLY
    solver: str = "adam"
    alpha: float = 0.0001
    batch_size: int | str = "auto"
    learning_rate: Any = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: Any = None
    tol: float = 0.0001
    verbose: bool | int = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    max_fun: int = 15000
    # Beyond scikit-learn:
    standardize: bool | str = "auto"
    dropout: float = 0.0
    weight_decay: float = 0.0
    max_time: float | None = None
    n_jobs: int | None = None

    def _check_options(self, incremental: bool) -> None:
        check_settings(self, RULES)
        if self.solver == "lbfgs" and (self.dropout or self.weight_decay):
            raise InputError("dropout and weight_decay need solver='adam' or 'sgd', not 'lbfgs'.")
        if incremental and self.early_stopping:
            raise InputError("partial_fit does not support early_stopping=True.")
        if incremental and self.learning_rate == "cosine":
            raise InputError(
                "partial_fit cannot follow learning_rate='cosine', which needs an end."
            )

    def _standardises(self, far_from_unit_scale: bool, n_rows: int, incremental: bool) -> bool:
        if self.standardize != "auto":
            return bool(self.standardize)
        return far_from_unit_scale and not (incremental and n_rows < ROWS_TO_TELL_SCALE)

    def _solver(self, n_layers: int) -> Solver:
        if self.solver == "adam":
            optimizer, constants = "adam", Constants(self.beta_1, self.beta_2, self.epsilon)
        else:
            with_momentum = "nesterov" if self.nesterovs_momentum else "momentum"
            moving = self.solver == "sgd" and self.momentum
            optimizer, constants = with_momentum if moving else "sgd", Constants(self.momentum)
        paces = Pace(), *[Pace(decay=self.weight_decay, dropout=self.dropout)] * n_layers
        batch_size = 200 if self.batch_size == "auto" else int(self.batch_size)
        return Solver(optimizer, batch_size, constants, self.alpha, paces)

    def _plan(self, incremental: bool) -> Plan:
        scheduled = self.solver == "sgd" or (self.solver, self.learning_rate) == ("adam", "cosine")
        # L-BFGS has its own test of convergence, and a cosine schedule should reach its end.
        patient = self.solver == "lbfgs" or self.learning_rate == "cosine"
        return Plan(
            epochs=1 if incremental else self.max_iter,
            rate=float(self.learning_rate_init),
            schedule=self.learning_rate if scheduled else "constant",
            power=self.power_t,
            early_stopping=bool(self.early_stopping),
            tolerance=self.tol,
            patience=math.inf if patient and not self.early_stopping else self.n_iter_no_change,
            seconds=self.max_time or math.inf,
        )


def hidden_sizes(given: Any) -> tuple[int, ...]:
    sizes = tuple(given) if hasattr(given, "__iter__") else (given,)
    if not all(map(rules.COUNT.accepts, sizes)):
        raise InputError(f"hidden_layer_sizes must be > 0, and whole numbers. Got {given!r}.")
    return tuple(map(int, sizes))
