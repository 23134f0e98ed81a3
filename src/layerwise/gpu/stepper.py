"""Training several networks of one recipe as one batched network."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from layerwise.formulas.activations import dropout_factor
from layerwise.formulas.losses import LOSSES
from layerwise.formulas.optimizers import OPTIMIZERS
from layerwise.gpu.capture import captured
from layerwise.gpu.descent import Descent
from layerwise.gpu.ops import TorchOps, stacked
from layerwise.network.parameters import Array
from layerwise.network.passes import forward, scores
from layerwise.network.samples import Samples
from layerwise.training.ensemble.member import RoundLearner

Schedule = tuple[Array | float, Array | float]  # the rate, and the factor on decay and dropout


class Resident(NamedTuple):
    """Rows that stay on the device."""

    inputs: Tensor
    targets: Tensor
    weights: Tensor | None

    @classmethod
    def of(cls, samples: Samples, device: torch.device) -> Self:
        inputs, targets, weights = (
            None if part is None else torch.tensor(part, dtype=torch.float32, device=device)
            for part in samples
        )
        return cls(inputs, targets, weights)  # type: ignore[arg-type]


class BatchedStepper:
    """Takes the learners' rounds for them. Between rounds, all that matters is in their states.

    A step reads its rows and rates from tensors that are filled before each round, and finds its
    place in them by a counter on the device. It is thus the same work each time, and is captured.
    """

    def __init__(self, learners: Sequence[RoundLearner], rows: Resident) -> None:
        first, count, device = learners[0], len(learners), rows.inputs.device
        self._learners, self._rows, self._ops = learners, rows, TorchOps()
        self._architecture, self._solver = first.parameters.architecture, first.solver
        self._descent = Descent(first.parameters, first.solver, count, device)
        shape = (first.n_steps, count, first.solver.batch_size)
        self._order = torch.zeros(shape, dtype=torch.int64, device=device)
        self._counter = self._order.new_zeros(1)
        self._schedule = rows.inputs.new_zeros(first.n_steps, 3, count, 1)
        self._losses = rows.inputs.new_zeros(count)
        *self._widths, n_outputs = self._architecture.sizes
        self._classes = torch.arange(n_outputs, device=device)
        dropouts = np.repeat([pace.dropout for pace in first.solver.paces[:-1]], self._widths)
        self._dropouts = rows.inputs.new_tensor(dropouts)
        self._uniform = rows.inputs.new_zeros(*shape[1:], len(dropouts)) if dropouts.any() else None
        self._random = torch.Generator(device)
        self._repeat_step = captured(self._step, device)

    def run_round(
        self, schedules: dict[int, Schedule], keep_going: Callable[[], bool]
    ) -> dict[int, float]:
        """Train the learners with these numbers, and return their mean losses. The rest idle."""
        self._load(schedules)
        done = 0
        while done < len(self._order) and (done == 0 or keep_going()):
            if self._uniform is not None:  # drawn out here, so that the graph holds no generator
                self._uniform.uniform_(generator=self._random)
            self._repeat_step()
            done += 1
        state, losses = self._descent.state.cpu().numpy(), self._losses.tolist()
        for number in schedules:
            learner = self._learners[number]
            for array, values in zip(_arrays(learner), state[:, number], strict=True):
                array[:] = values
            learner.state.solver.steps += done
        return {number: losses[number] / done for number in schedules}

    def _load(self, schedules: dict[int, Schedule]) -> None:
        order = np.zeros(self._order.shape, np.int64)
        table = np.zeros(self._schedule.shape[:-1], np.float32)
        correction = OPTIMIZERS[self._solver.optimizer].correction
        for number, (rate, regularisation) in schedules.items():
            learner = self._learners[number]
            order[:, number] = learner.next_order().reshape(len(order), -1)
            steps = learner.state.solver.steps + np.arange(1.0, len(order) + 1)
            corrected = rate * correction(steps, self._solver.constants) if correction else rate
            for place, values in enumerate((corrected, rate * regularisation, regularisation)):
                table[:, place, number] = values
        self._order.copy_(torch.from_numpy(order))
        self._schedule.copy_(torch.from_numpy(table[..., None]))
        for number, learner in enumerate(self._learners):
            for store, array in zip(self._descent.state[:, number], _arrays(learner), strict=True):
                store.copy_(torch.from_numpy(array))
        self._counter.zero_()
        self._losses.zero_()
        # Dropout follows from the members' states alone, so a resumed run draws the same.
        solvers = [learner.state.solver for learner in self._learners]
        entropy = [number for solver in solvers for number in (solver.dropout_key, solver.steps)]
        self._random.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))

    def _step(self) -> None:
        picked = self._order.index_select(0, self._counter)[0]
        rate, decay, dropout = self._schedule.index_select(0, self._counter)[0]
        self._counter.add_(1).remainder_(len(self._order))
        masks: Sequence[Tensor] = ()
        if self._uniform is not None:
            factors = dropout_factor(self._ops, self._uniform, dropout[..., None] * self._dropouts)
            masks = factors.split(self._widths, -1)
        self._descent.step(self._ops, self._gradients(picked, masks), rate, decay)

    def _gradients(self, picked: Tensor, masks: Sequence[Tensor]) -> dict[str, Tensor]:
        """Add each network's mean loss on its rows to the total, and return its gradient."""
        architecture, ops = self._architecture, self._ops
        inputs, targets = _take(self._rows.inputs, picked), _take(self._rows.targets, picked)
        if targets.shape[-1] < len(self._classes):
            targets = (targets == self._classes).to(inputs.dtype)
        shares: Tensor | float = 1 / picked.shape[1]
        if self._rows.weights is not None:
            weights = _take(self._rows.weights, picked)[..., None]
            shares = weights / weights.sum(1, keepdim=True)

        leaves = {name: x.detach().requires_grad_() for name, x in self._descent.parameters.items()}
        with torch.enable_grad():
            nets, values = forward(stacked(architecture, leaves), inputs, ops, masks)
        loss, net, a = LOSSES[architecture.loss], nets[-1].detach(), values[-1].detach()
        z = scores(architecture.output, net, ops)
        given = (ops, z, a, targets, architecture.loss_parameter)
        self._losses.add_((shares * loss.value(*given)).sum((1, 2)))
        # The loss's own slope starts the chain: autograd would get it wrong at a kink, as at z = 0.
        top = nets[-1] if loss.output else values[-1]
        found = torch.autograd.grad(top, list(leaves.values()), shares * loss.slope(*given))
        return dict(zip(leaves, found, strict=True))


def _take(rows: Tensor, picked: Tensor) -> Tensor:
    return rows.index_select(0, picked.flatten()).unflatten(0, picked.shape)


def _arrays(learner: RoundLearner) -> list[Array]:
    return [part.flat for part in (learner.parameters, *learner.state.solver.moments)]
