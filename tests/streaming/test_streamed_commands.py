import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import layerwise as lw
from layerwise.errors import InputError
from layerwise.network.solver import Solver
from layerwise.streaming import staging
from layerwise.streaming.learner import Walk
from layerwise.streaming.shards import ShardFile

FAST = ("--preset", "fast", "--json")
TARGETS = {"label": "score", "score": "label"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, make_table):
    folder = tmp_path_factory.mktemp("tables")
    for target, other in TARGETS.items():
        make_table(20_000, 0).drop(other).sort(target).write_parquet(folder / f"{target}.parquet")
    make_table(10_000, 1).sort("score").write_csv(folder / "test.csv")
    return folder


@pytest.fixture(scope="module", params=TARGETS)
def trained(request, folder, run):
    target = request.param
    arguments = "train", folder / f"{target}.parquet", "--target", target, *FAST
    arguments += "--test", folder / "test.csv", "-o", folder / f"{target}.lw"
    return folder / f"{target}.lw", run(*arguments, memory=None)[0], run(*arguments)[0]


def test_a_sorted_file_is_learned_as_well_as_in_memory(trained):
    _, whole, streamed = trained
    loss = "log_loss" if whole["task"] == "classification" else "rmse"
    assert streamed["rows"] == 20_000 > 5 * streamed["scored_rows"]
    assert streamed["test"]["scores"][loss] < 1.02 * whole["test"]["scores"][loss]


def test_streamed_scores_and_predictions_equal_those_in_memory(trained, folder, run, tmp_path):
    model, data = trained[0], folder / "test.csv"
    streamed, whole = (run("evaluate", model, data, "--json", memory=m)[0] for m in ("1KB", None))
    assert streamed["rows"] == whole["rows"]
    assert streamed["scores"] == pytest.approx(whole["scores"], rel=1e-4)
    assert streamed["baselines"]["constant"] == pytest.approx(whole["baselines"]["constant"])
    outputs = {"1KB": tmp_path / "a.parquet", None: tmp_path / "b.parquet"}
    for memory, output in outputs.items():
        run("predict", model, data, "--keep", "x0", "-o", output, memory=memory)
    assert_frame_equal(*map(pl.read_parquet, outputs.values()))


def test_rare_classes_and_levels_are_found_and_scratch_is_removed(
    make_table, run, tmp_path, monkeypatch
):
    table = make_table(20_000, 2).drop("score")
    table[777, "label"], table[12_345, "shop"], table[5, "label"] = "maybe", "kiosk", None
    table.write_csv(data := tmp_path / "table.csv")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr("tempfile.tempdir", None)
    record, notes = run("train", data, "--target", "label", "-o", tmp_path / "m.lw", *FAST)
    model = lw.load(tmp_path / "m.lw")
    assert model.classes_.tolist() == ["maybe", "no", "yes"]
    assert "kiosk" in model.model_.inputs.columns[4].levels
    assert record["rows"] == 19_999
    assert notes == [f"{data}: rows with no 'label' were left out (1 of 20,000)."]
    assert not any(scratch.iterdir())


@pytest.mark.parametrize("options", [(), ("--group-by", "person")])
def test_no_network_trains_on_a_twin_or_the_group_of_a_row_it_is_scored_on(options, run, tmp_path):
    random = np.random.default_rng(0)
    person = random.integers(300, size=12_000)
    x = random.normal(size=(300, 4))[person] + 1e-3 * random.normal(size=(12_000, 4)) * bool(
        options
    )
    table = pl.DataFrame(x).with_columns(y=random.normal(size=300)[person])
    table = table.with_columns(person=person) if options else table
    table.write_parquet(data := tmp_path / "table.parquet")
    record, _ = run("train", data, "--target", "y", "-o", tmp_path / "m.lw", *options, *FAST)
    assert record["scores"]["r2"] < 0.1


def test_row_and_class_weights_reach_every_row(run, tmp_path):
    random = np.random.default_rng(0)
    y = random.random(20_000) < 0.1
    table = pl.DataFrame({"x": random.normal(size=len(y)), "y": y, "w": 1 + 2.0 * y})
    table.write_parquet(data := tmp_path / "table.parquet")
    for options, share in [(("--weights", "w"), 0.25), (("--ignore", "w", "--balanced"), 0.5)]:
        run("train", data, "--target", "y", "-o", tmp_path / "m.lw", *options, *FAST)
        chances = lw.load(tmp_path / "m.lw").predict_proba(table)[:, 1]
        assert chances.mean() == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize("option", [("--order-by", "x0"), ("--device", "torch:cpu")])
def test_what_needs_the_whole_table_is_refused(option, folder, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(staging, "_staged", None)
    with pytest.raises(InputError, match=f"{option[0]} needs the whole table in memory"):
        run("train", folder / "label.parquet", "--target", "label", *option)


def test_a_file_of_an_input_folder_is_not_overwritten(trained, folder, run):
    with pytest.raises(InputError, match="it is also an input"):
        run("predict", trained[0], folder, "-o", folder / "test.csv")


def test_a_walk_covers_each_step_of_each_shard_once_a_pass_wherever_it_pauses(tmp_path):
    random = np.random.default_rng(0)
    for seed in range(30):
        shards = [ShardFile(tmp_path / str(n), int(random.integers(1, 50))) for n in range(4)]
        every = [(s.path, step) for s in shards for step in range(-(-s.size // 8))]
        walk, pause = Walk(Solver(batch_size=8), seed, 0, None), int(random.integers(len(every)))
        spans = (0, pause), (pause, 2 * len(every) - pause)
        visits = [visit for span in spans for visit in walk._visits(shards, *span)]
        taken = [(shard.path, step) for shard, _, steps in visits for step in range(*steps)]
        assert sorted(taken[: len(every)]) == sorted(taken[len(every) :]) == every
