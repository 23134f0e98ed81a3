"""train, predict, evaluate and info, on ordinary files."""

import gzip
import json
import shlex
import shutil
import struct
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import layerwise as lw

ROOT = Path(__file__).parents[2]
FAST = ("--preset", "fast")
HOUSES = ("--target", "price", *FAST)


def test_the_demo(run):
    shutil.copytree(ROOT / "examples", "examples")
    Path("build").mkdir()
    lines = [line for line in (ROOT / "Makefile").read_text().splitlines() if "/layerwise " in line]
    trained, predicted = (run(*shlex.split(line)[1:]) for line in lines)
    assert all(word in trained.out for word in ("held-out", "accuracy", "constant", "linear"))
    assert "island" in trained.err and "category" in trained.err and "Note" not in trained.err
    assert predicted.table["prediction"].to_list()[:2] == ["Adelie", "Gentoo"]
    assert not predicted.err


def test_commands_do_without_scikit_learn_and_end_quietly_on_a_closed_pipe(start):
    Path("many.csv").write_text("area,zip,built\n" + "90,10001,2001-01-01\n" * 50_000)
    process = start(
        "predict", "houses.lw", "many.csv", setup="import sys; sys.modules['sklearn'] = None"
    )
    assert process.stdout.readline() == "prediction\n"
    process.stdout.close()
    assert process.stderr.read() == ""


@pytest.mark.parametrize(
    "form", ["parquet", "gzip", "stdin", "gzip on stdin", "xlsx", "jsonl", "European"]
)
def test_every_format_gives_the_same_results(run, form):
    plain, table = Path("houses.csv").read_bytes(), lw.read_table("houses.csv")
    european = {"separator": ";", "decimal_comma": True, "date_format": "%d.%m.%Y"}
    writers = {
        "parquet": table.write_parquet,
        "xlsx": table.write_excel,
        "jsonl": table.write_ndjson,
        "European": lambda path: table.write_csv(path, **european),
        "stdin": lambda path: path.write_bytes(plain),
    }
    writers.get(form, lambda path: path.write_bytes(gzip.compress(plain)))(
        path := Path("other.xlsx")
    )
    data, stdin = ("-", path.read_bytes()) if "stdin" in form else (path, b"")
    assert run("train", data, *HOUSES, "-o", "other.lw", stdin=stdin).code == 0
    expected = run("predict", "houses.lw", "houses.csv")
    assert run("predict", "other.lw", "houses.csv") == expected
    assert run("predict", "houses.lw", data, stdin=stdin) == expected
    scores = run("evaluate", "houses.lw", data, "--json", stdin=stdin).json
    assert scores == run("evaluate", "houses.lw", "houses.csv", "--json").json


def test_the_command_and_python_train_the_same_model(run):
    table = lw.read_table("houses.csv")
    ours = lw.TabularRegressor("fast", random_state=0).fit(table.drop("price"), table["price"])
    assert (lw.load("houses.lw").predict(table) == ours.predict(table)).all()
    found = run("predict", "houses.lw", "houses.csv", "--interval", 0.8, "--keep", "zip")
    assert found.out.splitlines()[1].split(",")[0] == table["zip"][0]
    assert found.table["prediction"].to_numpy() == pytest.approx(ours.predict(table))
    assert found.table["lower", "upper"].to_numpy() == pytest.approx(
        ours.predict_interval(table, 0.8)
    )


def test_json_holds_the_scores_of_the_predictions(run):
    table = pl.read_csv("penguins.csv", null_values="NA")
    table[::2].write_csv("train.csv")
    table[1::2].write_csv("test.csv")
    trained = run(
        "train", "train.csv", "--target", "Species", "--test", "test.csv", "--json", *FAST
    ).json
    assert (trained["task"], trained["rows"], trained["model"]) == (
        "classification",
        len(table[::2]),
        "train.lw",
    )
    assert trained["test"] == run("evaluate", "train.lw", "test.csv", "--json").json
    found, truth = (
        run("predict", "train.lw", "test.csv", "--probabilities").table,
        table[1::2]["species"],
    )
    assert trained["test"]["scores"] == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, found["prediction"]),
            "log_loss": metrics.log_loss(truth, found.drop("prediction")),
        }
    )
    described = run("info", "train.lw", "--json").json
    assert described["scores"] == trained["scores"]
    assert [column["name"] for column in described["columns"]] == table.columns[1:]


def test_info_shows_what_a_model_expects_and_how_it_scored(run):
    shown = run("info", "houses.lw").out
    for words in (
        "TabularRegressor",
        "400 rows",
        "price",
        "00501, 10001",
        "1990-",
        "RMSE",
        "constant",
    ):
        assert words in shown


def test_names_are_never_markup_or_control_codes(run):
    name = "[red]\x1b]0;x\x07:smile:"
    lw.read_table("houses.csv").rename({"area": name}).write_parquet("odd.parquet")
    for result in (run("train", "odd.parquet", *HOUSES), run("info", "odd.lw")):
        assert r"[red]\x1b]0;x\x07:smile:" in result.out + result.err


def test_a_label_that_training_lacked_is_wrong_and_noted(run):
    table = pl.read_csv("penguins.csv", infer_schema=False)[:10]
    table.with_columns(species=pl.Series(["Emperor"] * 3 + ["ADELIE "] * 6 + [None])).write_csv(
        "new.csv"
    )
    result = run("evaluate", "penguins.lw", "new.csv", "--json")
    assert (result.json["rows"], result.json["scores"]["accuracy"]) == (9, pytest.approx(6 / 9))
    assert "'Emperor', were counted as wrong (3 of 9" in result.err and "(1 of 10)" in result.err


def test_a_file_without_a_header_or_a_target(run):
    lw.read_table("houses.csv").drop("price")[:1].write_csv("bare.csv", include_header=False)
    assert run("predict", "houses.lw", "bare.csv").table.equals(
        run("predict", "houses.lw", "houses.csv").table[:1]
    )


def test_a_validation_file_is_read_as_the_training_file_was(run):
    table = lw.read_table("houses.csv").with_columns(
        rooms=pl.when(pl.col("area") > 150).then(pl.lit("3+")).otherwise(1 + (pl.col("area") > 80))
    )
    few = table[300:].filter(pl.col("rooms") != "3+", pl.col("built").dt.day() <= 12)
    table[:300].write_csv("train.csv", date_format="%d/%m/%Y")
    few.write_csv("few.csv", date_format="%d/%m/%Y", include_header=False)
    result = run(
        "train", "train.csv", "--target", "rooms", "--validation", "few.csv", "--json", *FAST
    )
    assert result.json["scored_rows"] == len(few) and "ambiguous" not in result.err


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        (("--order-by", "built"), "the latest by 'built'"),
        (("--group-by", "zip"), "saw no row with its 'zip'"),
        (("--ignore", "Built", "--weights", "area"), "as asked"),
        (("--kind", "zip=number"), "501 to 90210"),
        (("--target", "area"), "Predicts price, area"),
        (("--time", 0.001), "held-out rows"),
    ],
)
def test_options_of_training(run, options, shown):
    result = run("train", "houses.csv", *HOUSES, *options)
    assert result.code == 0 and shown in result.out + result.err
    assert len(run("predict", "houses.lw", "houses.csv").table) == 400
    assert run("evaluate", "houses.lw", "houses.csv", "--json").json["rows"] == 400


def test_a_threshold_in_training_and_in_prediction(run):
    options = ("--target", "sex", "--threshold", "recall=0.99", "--json", *FAST)
    assert run("train", "penguins.csv", *options).json["scores"]["recall"] >= 0.99
    found = run(
        "predict", "penguins.lw", "penguins.csv", "--threshold", 0.2, "--probabilities"
    ).table
    assert ((found["prediction"] == "male") == (found["probability_male"] > 0.2)).all()


def write_idx(name, array):
    head = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
    content = head + array.astype(np.uint8).tobytes()
    Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)


@pytest.mark.parametrize("side", [3, 12])
def test_idx_images(run, side):
    random = np.random.default_rng(0)
    labels = np.arange(300) % 3
    images = random.integers(0, 256, (300, side, 1)) + random.normal(0, 30, (300, side, side))
    images[:, :3] /= 4
    images[np.arange(300), labels] += 150  # one of the top three rows is bright
    images = images.clip(0, 255).astype(np.uint8)
    for name, array in {
        "x.gz": images[:200],
        "y.gz": labels[:200],
        "tx": images[200:],
        "ty": labels[200:],
    }.items():
        write_idx(name, array)
    test = ("--test", "tx", "--test-labels", "ty")
    tested = run("train", "x.gz", "--labels", "y.gz", *test, "--json", *FAST).json["test"]
    assert tested["scores"]["accuracy"] > 0.95
    assert run("evaluate", "x.lw", "tx", "--labels", "ty", "--json").json == tested
    assert ("12 × 12 values  pixels" in run("info", "x.lw").out) == (side == 12)
    found = run("predict", "x.lw", "tx").table
    assert (found["prediction"].to_numpy() == labels[200:]).mean() == tested["scores"]["accuracy"]
    for header in (True, False):
        pl.DataFrame(images[200:].reshape(100, -1)).write_csv("pixels.csv", include_header=header)
        assert run("predict", "x.lw", "pixels.csv").table.equals(found)

    write_idx("small", images[:, :2])
    assert f"images of 2 × {side}" in run("predict", "x.lw", "small").refusal
    assert "swapped" in run("train", "y.gz", "--labels", "x.gz").refusal
    assert "200 images, but ty" in run("train", "x.gz", "--labels", "ty").refusal
    assert "--labels" in run("train", "x.gz").refusal
    assert "labels" in run("evaluate", "x.lw", "tx").refusal


@pytest.mark.parametrize("name", ["adult", "california"])
def test_real_tables_with_only_the_target_named(run, shared_data, name):
    index = json.loads((shared_data / "tables" / "index.json").read_text())
    entry = next(entry for entry in index if entry["name"] == name)
    data = shared_data / "tables" / entry["file"]
    trained = run("train", data, "--target", entry["target"], "--json", *FAST).json
    assert (trained["task"], trained["rows"], trained["learned"]) == (
        entry["task"],
        entry["rows"],
        True,
    )
    assert len(run("predict", f"{name}.lw", data).table) == entry["rows"]
    scores = run("evaluate", f"{name}.lw", data, "--json").json["scores"]
    assert scores.get("accuracy", scores.get("r2")) > 0.8


def test_files_as_people_saved_them(run, shared_data):
    for entry in json.loads((shared_data / "wild" / "index.json").read_text()):
        data = shared_data / "wild" / entry["file"]
        trained = run(
            "train", data, "--target", entry["target"], "-o", "m.lw", "--json", *FAST
        ).json
        assert (trained["task"], trained["rows"], trained["learned"]) == (
            entry["task"],
            entry["rows"],
            True,
        )
        assert len(run("predict", "m.lw", data).table) == entry["rows"]
        assert run("evaluate", "m.lw", data, "--json").json["rows"] == entry["rows"]
