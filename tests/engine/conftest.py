import os
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse

from layerwise.formulas.activations import ACTIVATIONS
from layerwise.formulas.losses import LOSSES
from layerwise.kernels import workload
from layerwise.kernels.stepper import Objective
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Parameters, glorot
from layerwise.network.samples import Samples, Scaling

LOSS_PARAMETERS = {"huber": 0.7, "quantile": 0.3}
SOFTMAX = {"output": "softmax", "loss": "cross_entropy"}
CASES = {
    **{name: {"hidden": name} for name, formula in ACTIVATIONS.items() if not formula.output_only},
    **{f"{name} output": {"output": name} for name in ACTIVATIONS},
    **{name: {"loss": name, "output": loss.output or "identity"} for name, loss in LOSSES.items()},
    "one-hot targets": {**SOFTMAX, "one_hot": True},
    "row weights": {"weighted": True, **SOFTMAX},
    "penalty": {"penalty": 0.3, "weighted": True},
    "no biases": {"biases": False},
    "no hidden layer": {"sizes": (7, 3), **SOFTMAX},
    "single units": {"sizes": (1, 1, 1, 1)},
    "wide": {"sizes": (65, 128, 131, 70), "hidden": "relu", **SOFTMAX},
    "narrow relu": {"sizes": (19, 2, 33, 3, 1), "hidden": "relu"},
    "standardised": {"scaled": True},
    "learned scales": {"knots": ()},
    "learned tables": {"sizes": (15, 9, 2), "knots": (2, 7, 4), "penalty": 0.1},
    "tables alone": {"sizes": (8, 2), "knots": (3, 5), "rows": 1100},
    "sparse": {"sizes": (41, 19, 3), "sparse": True, "scaled": True, "penalty": 0.1},
    "sparse relu": {"hidden": "relu", "sparse": True, "rows": 1100},
    "sparse, no hidden layer": {"sizes": (41, 3), "sparse": True, **SOFTMAX},
    "zeros": {"sizes": (131, 67, 3), "rows": 803, "zeros": 0.95, "hidden": "relu"},
    "zeros, pooled": {"sizes": (131, 67, 3), "rows": 803, "zeros": 0.95, "threads": 3},
    "zeros, shared": {"sizes": (3001, 67, 3), "rows": 35, "zeros": 0.95, "threads": 2},
    "one row": {"rows": 1, "penalty": 0.1},
    "one sparse row": {"rows": 1, "sparse": True},
    "several chunks": {"rows": 1100, "weighted": True, "penalty": 0.1},
    "pooled threads": {"rows": 203, "threads": 3, "penalty": 0.1, **SOFTMAX},
    "pooled chunks": {"rows": 1027, "threads": 3},
    "shared threads": {"sizes": (150, 99, 3), "rows": 35, "threads": 3, "penalty": 0.1},
    "shared sparse": {"sizes": (41, 19, 3), "rows": 600, "sparse": True, "threads": 3},
    "shared tables": {"sizes": (15, 9, 2), "knots": (2, 7, 4), "rows": 600, "threads": 3},
}


@dataclass
class Problem:
    """A random network with rows to learn from."""

    dtype: type
    sizes: tuple = (5, 17, 7, 3)
    hidden: str = "tanh"
    output: str = "identity"
    loss: str = "squared_error"
    rows: int = 23
    biases: bool = True
    knots: tuple | None = None
    weighted: bool = False
    penalty: float = 0.0
    scaled: bool = False
    sparse: bool = False
    zeros: float = 0.0  # the share of the inputs
    one_hot: bool = False
    threads: int = 1

    def __post_init__(self):
        random, dtype = np.random.RandomState(1), self.dtype
        activations = (*[self.hidden] * (len(self.sizes) - 2), self.output)
        loss = self.loss, LOSS_PARAMETERS.get(self.loss, 0.0)
        self.architecture = Architecture(self.sizes, activations, *loss, self.biases, self.knots)
        self.parameters = glorot(self.architecture, dtype, random)
        for part in (self.parameters.scale, self.parameters.table):
            part[:] = random.normal(size=part.shape)
        self.samples = Samples(self._inputs(random), self._targets(random), self._weights(random))
        shift, spread = random.uniform(0.5, 2, (2, self.architecture.n_columns)).astype(dtype)
        self.scaling = Scaling(shift * (not self.sparse), spread) if self.scaled else None

        # The same in float64, as a reference wants it.
        inputs, _, weights = self.samples
        dense = (inputs.toarray() if self.sparse else inputs).astype(float)
        self.X = self.scaling.apply(dense) if self.scaled else dense
        self.Y = self.samples.dense_targets(self.sizes[-1]).astype(float)
        self.w = weights.astype(float) if self.weighted else np.ones(self.rows)
        self.tolerance = 2e-5 if dtype == np.float32 else 1e-12

    def _inputs(self, random):
        inputs = random.normal(size=(self.rows, self.architecture.n_columns))
        for slot, count in enumerate(self.knots or (), self.architecture.n_plain):
            inputs[:, slot] = random.uniform(-0.5, count, self.rows)  # past both ends too
        if self.zeros:
            inputs[random.random(inputs.shape) < self.zeros] = 0
        inputs = inputs.astype(self.dtype)
        return scipy.sparse.csr_array(inputs * (inputs > 0.3)) if self.sparse else inputs

    def _targets(self, random):
        shape = self.rows, self.sizes[-1]
        if self.output == "softmax":
            numbers = random.randint(shape[1], size=(self.rows, 1))
            targets = numbers == np.arange(shape[1]) if self.one_hot else numbers
        elif LOSSES[self.loss].output:
            targets = random.randint(4 if self.loss == "poisson" else 2, size=shape)
        else:
            targets = random.normal(size=shape)
        return targets.astype(self.dtype)

    def _weights(self, random):
        return random.uniform(0.1, 3, self.rows).astype(self.dtype) if self.weighted else None

    def objective(self):
        return Objective(self.parameters, self.samples, self.penalty, self.scaling, self.threads)

    def assert_close(self, found: Parameters, expected: dict, slack=1):
        assert found.arrays().keys() == expected.keys()
        for name, array in found.arrays().items():
            size = max(1, np.abs(expected[name]).max(initial=0))
            tolerance = slack * self.tolerance * size
            np.testing.assert_allclose(array, expected[name], 0, tolerance, err_msg=name)


@pytest.fixture(params=[np.float32, np.float64])
def dtype(request):
    return request.param


@pytest.fixture
def make_problem(monkeypatch):
    """Small problems are shared out as asked, however few cores there are."""
    monkeypatch.setattr(workload, "allowed_threads", lambda n_jobs: n_jobs or 1)
    monkeypatch.setattr(workload, "SHARE_WORK", 1)
    return Problem


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture
def problem(make_problem, case, dtype):
    return make_problem(dtype, **case)


class Python:
    """Runs programs in processes of their own."""

    def start(self, program, *arguments, **variables):
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        command = [sys.executable, "-c", program, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=environment, text=True, **pipes)

    def finish(self, process):
        try:
            printed, notes = process.communicate(timeout=400)
        finally:
            process.kill()
        assert process.returncode == 0, printed + notes
        return printed, notes

    def __call__(self, program, *arguments, **variables):
        return self.finish(self.start(program, *arguments, **variables))


@pytest.fixture
def python():
    return Python()
