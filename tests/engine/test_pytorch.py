"""Gradients and optimizers against PyTorch's, with none of layerwise's formulas in between."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from layerwise.formulas.optimizers import Constants
from layerwise.kernels.stepper import Stepper
from layerwise.network.solver import Pace, Solver, SolverState

ACTIVATIONS = {
    "identity": lambda z: z,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": F.relu,
    "leaky_relu": F.leaky_relu,
    "silu": F.silu,
    "gelu": lambda z: F.gelu(z, approximate="tanh"),
    "step": lambda z: torch.sign(z).clamp(min=0),
    "exp": torch.exp,
    "softmax": lambda z: F.softmax(z, dim=1),
}
EACH = {"reduction": "none"}
LOSSES = {
    "squared_error": lambda z, a, y: F.mse_loss(a, y, **EACH) / 2,
    "absolute_error": lambda z, a, y: F.l1_loss(a, y, **EACH),
    "huber": lambda z, a, y: F.huber_loss(a, y, delta=0.7, **EACH),
    "quantile": lambda z, a, y: torch.maximum(0.3 * (y - a), 0.7 * (a - y)),
    "cross_entropy": lambda z, a, y: F.cross_entropy(z, y, **EACH)[:, None],
    "binary_cross_entropy": lambda z, a, y: F.binary_cross_entropy_with_logits(z, y, **EACH),
    "poisson": lambda z, a, y: F.poisson_nll_loss(z, y, **EACH) + torch.xlogy(y, y) - y,
}
RATE = 0.01
# Adam's ε is added before the bias correction here and after it in PyTorch, so keep it negligible.
ADAM = Constants(0.8, 0.95, 1e-30)
TORCH_ADAM = {"betas": ADAM[:2], "eps": ADAM.epsilon}
OPTIMIZERS = {
    "sgd": ("sgd", 0, torch.optim.SGD, {}),
    "momentum": ("momentum", 0, torch.optim.SGD, {"momentum": 0.8}),
    "nesterov": ("nesterov", 0, torch.optim.SGD, {"momentum": 0.8, "nesterov": True}),
    "adam": ("adam", 0, torch.optim.Adam, TORCH_ADAM),
    "adamw": ("adam", 0.5, torch.optim.AdamW, TORCH_ADAM),
}


def tensors_of(problem):
    arrays = problem.parameters.copy(np.float64).arrays()
    return {name: torch.tensor(array, requires_grad=True) for name, array in arrays.items()}


def looked_up(problem, tensors, rows):
    n_plain = problem.architecture.n_plain
    parts, tables = [rows[:, :n_plain]], tensors["table"].split(problem.knots or 1)
    for position, table in zip(rows[:, n_plain:].T, tables, strict=False):
        distances = position.clamp(0, len(table) - 1)[:, None] - torch.arange(len(table))
        parts.append((1 - distances.abs()).clamp(min=0) @ table)
    return torch.cat(parts, dim=1) * tensors["scale"]


def mean_loss(problem, tensors, rows=slice(None)):
    a, y, w = (torch.tensor(array[rows]) for array in (problem.X, problem.Y, problem.w))
    a, penalty = a if problem.knots is None else looked_up(problem, tensors, a), 0
    for layer, name in enumerate(problem.architecture.activations):
        z = F.linear(a, tensors[f"weights.{layer}"].T, tensors.get(f"biases.{layer}"))
        a = ACTIVATIONS[name](z)
        penalty += problem.penalty * tensors[f"weights.{layer}"].square().sum() / 2
    return (w @ LOSSES[problem.loss](z, a, y).sum(dim=1) + penalty) / w.sum()


def test_gradient(problem):
    tensors = tensors_of(problem)
    expected_loss = mean_loss(problem, tensors)
    slopes = torch.autograd.grad(expected_loss, list(tensors.values()), materialize_grads=True)
    loss, gradient = problem.objective()()
    assert loss == pytest.approx(expected_loss.item(), problem.tolerance)
    problem.assert_close(gradient, {n: s.numpy() for n, s in zip(tensors, slopes, strict=True)})


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize(
    ("batch_size", "options"),
    [
        (1, {"rows": 6}),
        (1, {"rows": 6, "hidden": "relu", "penalty": 0.1, "biases": False}),
        (11, {"penalty": 0.1, "weighted": True}),
        (11, {"sparse": True}),
        (11, {"sizes": (15, 9, 2), "knots": (2, 7, 4)}),
        (600, {"rows": 1300, "threads": 3}),
        (32, {"sizes": (150, 120, 3), "rows": 65, "threads": 3}),
    ],
)
def test_optimizer(make_problem, dtype, name, batch_size, options):
    problem, (ours, decay, theirs, settings) = make_problem(dtype, **options), OPTIMIZERS[name]
    tensors = tensors_of(problem)
    groups = [
        {"params": [tensor], "weight_decay": 0 if name.startswith("biases") else decay}
        for name, tensor in tensors.items()
    ]
    optimizer = theirs(groups, lr=RATE, **settings)
    paces = (Pace(decay=decay),) * len(problem.sizes)
    solver = Solver(ours, batch_size, ADAM, problem.penalty, paces)
    state = SolverState.start(ours, problem.parameters)
    stepper = Stepper(problem.parameters, problem.samples, solver, state, None, problem.threads)

    for seed in range(2):
        order, total = np.random.RandomState(seed).permutation(problem.rows), 0
        for batch in np.split(order, range(batch_size, problem.rows, batch_size)):
            optimizer.zero_grad()
            loss = mean_loss(problem, tensors, batch)
            loss.backward()
            optimizer.step()
            total += loss.item() * len(batch) / problem.rows
        assert stepper.run(order, RATE) == pytest.approx(total, 10 * problem.tolerance)
    expected = {name: tensor.detach().numpy() for name, tensor in tensors.items()}
    problem.assert_close(problem.parameters, expected, slack=30)
