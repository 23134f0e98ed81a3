"""Time the batched PyTorch path beside a plain PyTorch loop with fused Adam, on one ensemble.

    python benchmarks/gpu.py [--device cuda] [--rows 100000] [--members 10] [--steps 3200]

Both train the same networks from the same weights, on the same batches of rows that are already on
the device, with the same rates, decay and dropout. The plain loop leaves out the sharing of
gradients along curves, so its training loss falls further. The batched time includes moving the
rows and capturing the graph.
"""

import argparse
import time
from collections.abc import Callable
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from layerwise.gpu.devices import find_device
from layerwise.hardware import Hardware
from layerwise.training.ensemble.member import ROUNDS, Job, Member, RoundLearner, starting_state
from layerwise.training.ensemble.recipes import Recipe
from layerwise.training.ensemble.task import Problem, Task, prepare


class PlainNetwork(nn.Module):
    def __init__(self, learner: RoundLearner) -> None:
        super().__init__()
        start, self.paces = learner.parameters, learner.solver.paces
        self.n_plain, knots = start.architecture.n_plain, start.architecture.knots
        self.register_buffer("firsts", torch.tensor([*accumulate(knots[:-1], initial=0)]))
        self.register_buffer("lasts", torch.tensor(knots) - 2)
        self.table, self.scale = (nn.Parameter(torch.tensor(x)) for x in (start.table, start.scale))
        self.weights = nn.ParameterList(torch.tensor(x.T.copy()) for x in start.weights)
        self.biases = nn.ParameterList(torch.tensor(x) for x in start.biases)

    def forward(self, rows: Tensor, fade: float) -> Tensor:
        positions = rows[:, self.n_plain :]
        below = positions.long().minimum(self.lasts)
        low, high = (functional.embedding(self.firsts + below + n, self.table) for n in (0, 1))
        curves = low.lerp(high, (positions - below)[..., None])
        x = torch.cat([rows[:, : self.n_plain], curves.flatten(1)], 1) * self.scale
        for layer, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = functional.silu(x) if layer else x
            x = functional.dropout(x, self.paces[layer].dropout * fade)
            x = functional.linear(x, weights, biases)
        return x

    def groups(self) -> list[dict]:
        inputs, *layers = self.paces
        groups = [([self.table], inputs.weight_rate, 0), ([self.scale], inputs.bias_rate, 0)]
        groups += [([w], p.weight_rate, p.decay) for w, p in zip(self.weights, layers, strict=True)]
        groups += [(list(self.biases), layers[0].bias_rate, 0)]
        return [{"params": params, "pace": pace, "decay": decay} for params, pace, decay in groups]


def plain_loop(task: Task, jobs: list[Job], device: torch.device) -> float:
    """Return the members' mean training loss in the last round."""
    X, y = (torch.tensor(part, device=device) for part in task.samples[:2])
    last_losses = []
    for job in jobs:
        learner = RoundLearner(task, job, starting_state(task, job))
        network, run = PlainNetwork(learner).to(device), Member(job, learner).run
        adam = torch.optim.AdamW(network.groups(), betas=learner.solver.constants[:2], fused=True)
        for _ in range(ROUNDS):
            batches = torch.tensor(learner.next_order(), device=device).view(learner.n_steps, -1)
            total = X.new_zeros(())
            for batch, rate, fade in zip(batches, *map(list, run.open_epoch()), strict=True):
                for group in adam.param_groups:
                    group["lr"], group["weight_decay"] = rate * group["pace"], fade * group["decay"]
                scores = network(X[batch], float(fade))
                loss = functional.binary_cross_entropy_with_logits(scores, y[batch])
                adam.zero_grad()
                loss.backward()
                adam.step()
                total += loss.detach()
            run.epochs += 1
            learner.state.progress.losses.append(total.item() / learner.n_steps)
        last_losses.append(learner.state.progress.losses[-1])
    return float(np.mean(last_losses))


def on_team(task: Task, jobs: list[Job], device: str | None) -> float:
    outcomes = Hardware(device=device).team().train(task, jobs, np.inf)
    return float(np.mean([outcome.history.training[-1] for outcome in outcomes]))


def generated_task(n_rows: int) -> Task:
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 30))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] + random.logistic(size=n_rows) / 2 > 0
    return prepare(Problem(X, y, classify=True), "default", 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cuda")
    for option, default in (("--rows", 100_000), ("--members", 10), ("--steps", 3200)):
        parser.add_argument(option, type=int, default=default)
    args = parser.parse_args()
    try:
        device = find_device(args.device)
    except ValueError as error:
        parser.error(str(error))
    task = generated_task(args.rows)
    recipe = Recipe("benchmark", (64, 64, 64), args.steps, 256, 0.04, activation="silu")
    jobs = [Job(recipe, None, seed) for seed in range(args.members)]
    ways: dict[str, Callable[[list[Job]], float]] = {
        "plain PyTorch": lambda jobs: plain_loop(task, jobs, device),
        "batched": lambda jobs: on_team(task, jobs, args.device),
        "compiled, on the CPU": lambda jobs: on_team(task, jobs, None),
    }
    print(torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU", torch.__version__)
    seconds = {}
    for name, train in ways.items():
        train([Job(Recipe("warm-up", recipe.widths, ROUNDS, 256, 0.04), None, 0)])
        began = time.perf_counter()
        loss = train(jobs)  # reading the loss waits for the device
        seconds[name] = time.perf_counter() - began
        ratio = seconds["plain PyTorch"] / seconds[name]
        print(f"{name:21} {seconds[name]:7.2f} s  {ratio:5.1f}x  last loss {loss:.4f}", flush=True)
