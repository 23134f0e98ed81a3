import json
import sys
from pathlib import Path

import numpy as np
import optuna
import polars as pl
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage
from typer.testing import CliRunner

import layerwise as lw
from layerwise.cli.app import app
from layerwise.training.ensemble.fitting import Interrupted, Wishes, fit_table
from layerwise.training.ensemble.member import ROUNDS
from layerwise.training.ensemble.recipes import Recipe
from layerwise.training.ensemble.task import Problem
from layerwise.training.ensemble.team import LocalTeam, Watcher
from layerwise.tuning import bench, method, space

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
pytestmark = pytest.mark.filterwarnings("ignore::layerwise.DataWarning")


def table_of(n_rows, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_rows, 3))
    return x, np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.2 * random.normal(size=n_rows)


X, Y = table_of(400, 0)
X_TEST, Y_TEST = table_of(2000, 1)


def fast():
    return lw.TabularRegressor("fast", random_state=0)


def trials_in(path):
    storage = JournalStorage(JournalFileBackend(str(path)))
    return optuna.load_study(study_name="layerwise", storage=storage).trials


class Clock(Watcher):
    """Time passes by the work that is done, so that tests do not depend on the machine."""

    def __init__(self):
        self.now, self.alarm = 0.0, np.inf

    def perf_counter(self):
        return self.now

    def advanced(self, member):
        self.now += member.job.work(member.learner.task) / ROUNDS / 1e9
        if self.now > self.alarm:
            raise KeyboardInterrupt


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(bench, "time", clock := Clock())
    return clock


def tuned(clock, seconds, study=None, y=Y, preset="fast", **options):
    team = LocalTeam(1, (clock,))
    problem = Problem(X, y, False, **options)
    return fit_table(problem, Wishes(0, preset, seconds), team, method.Tuning(study))


def rmse(model):
    return np.sqrt(np.mean((model.estimates(model.encode(X_TEST))[:, 0] - Y_TEST) ** 2))


def test_it_prunes_keeps_to_its_time_and_beats_the_default(clock, tmp_path):
    model = tuned(clock, 60, tmp_path / "a.study")
    states = [trial.state.name for trial in trials_in(tmp_path / "a.study")]
    assert 54 <= clock.now <= 66
    assert states.count("PRUNED") >= 3 and states.count("COMPLETE") >= 3
    assert len({history.name for history in model.summary.histories}) > 1
    assert rmse(model) < 0.98 * rmse(fast().fit(X, Y).model_)


def test_the_rows_that_give_the_scores_are_never_shown_to_the_search(clock, monkeypatch):
    from layerwise.tuning import search, verdict

    judged, scored, held_out, summarise = set(), [], search.HeldOut, verdict.summarise

    def spy(task, outcomes):
        judged.update((held := held_out(task, outcomes)).rows)
        return held

    monkeypatch.setattr(search, "HeldOut", spy)
    monkeypatch.setattr(verdict, "summarise", lambda *a: scored.extend(a[0].rows) or summarise(*a))
    summary = tuned(clock, 15, preset="default").summary
    assert judged and judged.isdisjoint(scored)
    assert summary.scored_rows == len(scored) == len(X) - len(judged)
    assert "linear" in summary.baselines


def test_a_study_goes_on_after_a_crash_and_is_only_for_its_own_rows(clock, tmp_path):
    tuned(clock, 8, study := tmp_path / "a.study")
    before = [trial.params for trial in trials_in(study)]
    assert all(json.loads(line) for line in study.read_text().splitlines())
    with study.open("a") as file:
        file.write('{"op_code": 4, "wor')
    assert rmse(tuned(clock, 8, study)) < 0.7
    after = [trial.params for trial in trials_in(study)]
    assert after[: len(before)] == before
    assert len(after) > len(before) and after[len(before)] not in before
    with pytest.raises(lw.InputError, match="a study for other rows"):
        tuned(clock, 8, study, y=Y[::-1])


@pytest.mark.parametrize("content", [b"a,b\n1,2", b'{"a": 1}\n', b"[1]\n", b"\x80\x04pickle"])
def test_a_file_that_is_no_study_is_refused_and_left_alone(content, tmp_path):
    (path := tmp_path / "notes").write_bytes(content)
    with pytest.raises(lw.InputError, match="is not a layerwise study"):
        fast().tune(X, Y, seconds=1, study=path)
    assert path.read_bytes() == content


@pytest.mark.parametrize("way", [{"time": np.arange(400)}, {"validation": table_of(150, 2)}])
def test_it_tunes_in_time_order_and_on_a_validation_set(way, clock):
    model = tuned(clock, 8, **way)
    assert rmse(model) < 0.7
    assert model.summary.scored_rows in (26, 50)


@pytest.mark.parametrize("alarm", [0.5, 3])
def test_ctrl_c_keeps_the_best_so_far(alarm, clock):
    clock.alarm = alarm
    with pytest.raises(Interrupted) as caught:
        tuned(clock, 60)
    assert rmse(caught.value.model) < Y_TEST.std()


def test_too_little_time_still_gives_a_model():
    assert np.isfinite(fast().tune(X, Y, seconds=1e-3).predict(X_TEST)).all()


@pytest.mark.parametrize("memory", [None, "1KB"])
def test_the_command_saves_an_ordinary_model(memory, tmp_path):
    arguments = ["tune", str(PENGUINS), "--target", "species", "--time", "2", "--json"]
    arguments += ["-o", str(tmp_path / "m.lw")]
    result = CliRunner().invoke(
        app, arguments, env={"LAYERWISE_MEMORY": memory}, catch_exceptions=False
    )
    assert json.loads(result.stdout)["scores"]["accuracy"] > 0.9
    model, table = lw.load(tmp_path / "m.lw"), pl.read_csv(PENGUINS, null_values="NA")
    assert (model.predict(table) == table["species"].to_numpy()).mean() > 0.95
    model.to_onnx(tmp_path / "m.onnx")
    assert model.explain(table.head(2)) is not None and (tmp_path / "m.onnx").stat().st_size


def test_bad_requests_are_refused(monkeypatch):
    for seconds in (0, np.inf, "60"):
        with pytest.raises(lw.InputError, match=r"seconds must be|needs a time limit"):
            fast().tune(X, Y, seconds=seconds)
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(ImportError, match=r"pip install 'layerwise\[tune\]'"):
        fast().tune(X, Y, seconds=1)


def test_a_point_and_its_recipe_describe_each_other():
    base, sampler = Recipe("base", (64, 64), 1000, 32, 0.05), optuna.samplers.RandomSampler(0)
    study = optuna.create_study(sampler=sampler)
    for point in (study.ask(space.SPACE).params for _ in range(30)):
        found = space.point_near(space.recipe_at(point, base), base)
        assert found.pop("width") == pytest.approx(point.pop("width"), abs=0.25)
        assert found.pop("activation") == point.pop("activation")
        assert found == pytest.approx(point, rel=2e-3)
