import copy
import subprocess
import sys
import warnings

import numpy as np
import polars as pl
import pytest
import torch
from msgspec.structs import replace
from torch.fx.experimental.proxy_tensor import make_fx

import layerwise as lw
from layerwise.gpu import stepper as stepper_module
from layerwise.gpu.stepper import BatchedStepper, Resident
from layerwise.hardware import Hardware
from layerwise.training.ensemble.member import ROUNDS, Job, RoundLearner, starting_state
from layerwise.training.ensemble.recipes import Recipe
from layerwise.training.ensemble.task import Problem, prepare
from layerwise.training.ensemble.team import Watcher

pytestmark = pytest.mark.filterwarnings(
    "ignore::layerwise.DataWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
CPU = torch.device("cpu")
NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=NEEDS_GPU)]
RECIPE = Recipe("test", (16, 16), 2 * ROUNDS, 32, 0.05, dropout=0, input_dropout=0)
DROPPING = replace(RECIPE, dropout=0.2, input_dropout=0.1)


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def table_and_score(n=300, seed=0):
    random = np.random.default_rng(seed)
    x, few, level = random.normal(size=n), random.integers(0, 6, n), random.integers(0, 9, n)
    table = pl.DataFrame(
        {
            "x": np.where(random.random(n) < 0.05, np.nan, x),
            "level": [f"L{each}" for each in level],
            "few": few,
            "flag": random.choice(["a", "b"], n),
        }
    )
    return table, np.sin(2 * x) + level % 3 + 0.3 * few + 0.2 * random.normal(size=n)


def task_for(kind, plain=False):
    table, score = table_and_score()
    y = {
        "two classes": score > np.median(score),
        "classes": np.digitize(score, [1, 2, 3]),
        "values": np.column_stack([score, score**2]),
    }[kind]
    weights = 0.2 + np.arange(len(y)) % 3 if kind == "classes" else None
    table = table.select("flag", big=pl.Series(score > 2)) if plain else table
    return prepare(Problem(table, y, kind != "values", None, weights), "fast", 0)


def learners_for(task, recipe):
    jobs = [Job(recipe, fold, seed) for seed, fold in enumerate((0, 1, None))]
    return [RoundLearner(task, job, starting_state(task, job)) for job in jobs]


def take_round(stepper, learners, schedules):
    losses = stepper.run_round(schedules, lambda: True)
    for number, loss in losses.items():
        learners[number].state.progress.losses.append(loss)
    return losses


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("two classes", {}),
        ("classes", {"activation": "gelu"}),
        ("values", {"activation": "tanh", "decay": 0.3}),
        ("values", {"widths": ()}),
        ("classes", {"activation": "relu", "learned_inputs": False}),
    ],
)
def test_step_for_step_with_the_compiled_engine(kind, changes, device):
    task = task_for(kind, plain="learned_inputs" in changes)
    recipe = replace(RECIPE, steps=ROUNDS, **changes)  # one step a round
    ours, compiled = learners_for(task, recipe), learners_for(task, recipe)
    stepper = BatchedStepper(ours, Resident.of(task.samples, torch.device(device)))
    for step in range(20):
        # Each member has a schedule of its own, and the last one stops early.
        schedules = {n: (0.02 * (n + 1), 1 - step / 30) for n in range(3 if step < 12 else 2)}
        for number, loss in take_round(stepper, ours, schedules).items():
            twin = compiled[number]
            twin.state.progress.losses.append(twin.run_epoch(*schedules[number], lambda: True))
            assert loss == pytest.approx(twin.state.progress.losses[-1], rel=1e-4)
        for a, b in zip(ours, compiled, strict=True):
            assert a.state.solver.steps == b.state.solver.steps
            np.testing.assert_allclose(a.parameters.flat, b.parameters.flat, atol=1e-4)
            for x, y in zip(a.state.solver.moments, b.state.solver.moments, strict=True):
                np.testing.assert_allclose(x.flat, y.flat, atol=1e-4 * np.abs(y.flat).max())


def test_a_whole_training_matches_the_compiled_team():
    task = task_for("two classes")
    other = replace(RECIPE, name="other", widths=(8,))
    jobs = [Job(RECIPE, 0, 1), Job(other, 1, 2), Job(RECIPE, None, 3, rounds=5), Job(RECIPE, 2, 4)]
    ours, compiled = (Hardware(1, device=d).team().train(task, jobs) for d in ("torch:cpu", None))
    assert [outcome.job for outcome in ours] == jobs
    for a, b in zip(ours, compiled, strict=True):
        np.testing.assert_allclose(a.history.training, b.history.training, rtol=1e-3)
        np.testing.assert_allclose(a.history.validation, b.history.validation, rtol=1e-3)
        np.testing.assert_allclose(a.network.flat, b.network.flat, atol=2e-3)


def test_the_step_can_be_recorded_once_and_replayed(monkeypatch):
    """As in a CUDA graph, no Python runs in a replay, and no value can be read while recording."""

    def recorded(step, device):
        for _ in range(3):
            step()
        graph = make_fx(lambda: step())()
        names = {str(node.target) for node in graph.graph.nodes}
        assert not [n for n in names if any(w in n for w in ("lift_fresh", "rand", "uniform"))]
        return graph

    task, found = task_for("classes"), []
    for capture in (stepper_module.captured, recorded):
        monkeypatch.setattr(stepper_module, "captured", capture)
        learners = learners_for(task, DROPPING)
        stepper = BatchedStepper(learners, Resident.of(task.samples, CPU))
        for rate in (0.05, 0.02, 0.01):
            take_round(stepper, learners, dict.fromkeys(range(3), (np.array([rate, 0.03]), 0.8)))
        found.append([learner.parameters.flat for learner in learners])
    np.testing.assert_allclose(*found, atol=1e-6)


def test_dropout_costs_as_much_as_on_the_compiled_engine():
    task, losses = task_for("values"), {}
    (trained,) = Hardware(1).team().train(task, [Job(replace(RECIPE, steps=640), None, 0)])
    recipe = replace(DROPPING, steps=100 * ROUNDS)
    for factor in (0.0, 0.5, 1.0):
        ours, twin = (learners_for(task, recipe)[2] for _ in range(2))
        ours.parameters.flat[:] = twin.parameters.flat[:] = trained.network.flat
        stepper = BatchedStepper([ours], Resident.of(task.samples, CPU))
        losses[factor] = stepper.run_round({0: (0.0, factor)}, lambda: True)[0]
        assert losses[factor] == pytest.approx(twin.run_epoch(0.0, factor, lambda: True), rel=0.1)
    assert losses[1.0] > 1.3 * losses[0.5] > 1.3**2 * losses[0.0]


class Interrupter(Watcher):
    def __init__(self):
        self.states, self.calls = {}, 0

    def resume(self, job):
        return copy.deepcopy(self.states.get(job))

    def advanced(self, member):
        self.states[member.job], self.calls = member.snapshot(), self.calls + 1
        if self.calls == 6:
            raise KeyboardInterrupt


def test_an_interrupted_run_keeps_its_members_and_resumes_to_the_same_result():
    task, jobs = task_for("values"), [Job(DROPPING, fold, fold, rounds=8) for fold in (0, 1)]
    hardware, watcher = Hardware(1, device="torch:cpu"), Interrupter()
    with pytest.raises(KeyboardInterrupt):
        (team := hardware.team((watcher,))).train(task, jobs)
    assert [len(outcome.history.training) for outcome in team.finished] == [3, 3]
    resumed, whole = (hardware.team(each).train(task, jobs) for each in ((watcher,), ()))
    for a, b in zip(resumed, whole, strict=True):
        np.testing.assert_array_equal(a.network.flat, b.network.flat)


def test_without_time_one_recipe_still_takes_a_step():
    jobs = [Job(RECIPE, 0, 0), Job(replace(RECIPE, widths=()), 0, 1)]
    (outcome,) = Hardware(1, device="torch:cpu").team().train(task_for("values"), jobs, 0)
    assert len(outcome.history.training) == 1


@pytest.fixture(scope="module")
def regressor():
    return lw.TabularRegressor("fast", random_state=0, n_jobs=1, device="torch:cpu").fit(
        *table_and_score()
    )


def test_the_result_is_an_ordinary_model_that_predicts_without_pytorch(regressor, tmp_path):
    table, score = table_and_score(seed=1)
    assert regressor.score(table, score) > 0.8
    regressor.save(tmp_path / "m.lw")
    table.write_parquet(tmp_path / "new.parquet")
    program = (
        "import sys, layerwise as lw\n"
        "print(lw.load('m.lw').predict(lw.read_table('new.parquet')).sum())\n"
        "assert 'torch' not in sys.modules"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
    assert float(printed) == pytest.approx(regressor.predict(table).sum(), rel=1e-5)


def test_tuning_runs_on_the_device():
    x = np.random.default_rng(0).normal(size=(200, 2))
    model = lw.TabularRegressor("fast", device="torch:cpu", n_jobs=1, random_state=0)
    with warnings.catch_warnings(action="ignore", category=lw.DataWarning):
        model.tune(x, x[:, 0] - x[:, 1], seconds=3)
    assert model.score(x, x[:, 0] - x[:, 1]) > 0.2


def test_to_torch_predicts_alike_and_is_a_trainable_copy(regressor):
    table, _ = table_and_score(seed=1)
    module, before = regressor.to_torch(), regressor.predict(table)
    values = module(module.encode(table))
    np.testing.assert_allclose(values.detach()[:, 0], before, atol=1e-4)
    values.sum().backward()
    assert all(parameter.grad.abs().sum() > 0 for parameter in module.parameters())
    torch.optim.SGD(module.parameters(), 0.1).step()
    np.testing.assert_array_equal(regressor.predict(table), before)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", ["tabular", "plain"])
def test_to_torch_gives_probabilities(kind, n_classes):
    X = 50 + 10 * np.random.default_rng(0).normal(size=(120, 3))
    model = lw.TabularClassifier("fast") if kind == "tabular" else lw.MLPClassifier(max_iter=5)
    module = model.fit(X, X[:, :n_classes].argmax(axis=1)).to_torch()
    for each in (module, copy.deepcopy(module).double()):
        found = each(each.encode(X)).detach()
        np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-4)
    assert module.to("meta")(module.encode(X)).shape == (120, n_classes)  # nothing stays behind


@pytest.mark.parametrize(
    ("device", "gpus", "words"),
    [("cuda", 0, "train on the CPU"), ("cuda:1", 1, "1 GPU"), ("gpu", 1, "no device 'gpu'")],
)
def test_a_device_that_is_not_there_is_refused(device, gpus, words, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    with pytest.raises(lw.InputError, match=words):
        lw.TabularRegressor(device=device).fit(*table_and_score())


def test_without_pytorch_the_install_command_is_given(regressor, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    for action in (regressor.to_torch, lambda: Hardware(device="cuda")):
        with pytest.raises(ImportError, match=r"pip install 'layerwise\[gpu\]'"):
            action()
