"""The page, its charts, and the two commands."""

import io
import json
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import confusion_matrix, roc_auc_score

import layerwise as lw
from layerwise.tables.reading import ReadOptions
from layerwise.workflow.explaining import report_on_file

pytestmark = pytest.mark.filterwarnings("ignore")
TAG, MARKUP = "</script><b>x", "[red]x"


def make_table(seed, n=400):
    random = np.random.default_rng(seed)
    size, kind = random.normal(size=n), random.choice([TAG, MARKUP, "$a$"], n)
    days = [date(2020, 1, 1) + timedelta(int(day)) for day in random.integers(900, size=n)]
    score = size + (kind == TAG) + random.normal(size=n)
    label = np.where(score > 1, f"{TAG}!", "no")
    return pl.DataFrame({TAG: size, MARKUP: kind, "baseline": days, "label": label})


@pytest.fixture(scope="module")
def model():
    table = make_table(0)
    return lw.TabularClassifier("fast", random_state=0).fit(table.drop("label"), table["label"])


def report_on(model, table, *path, **options):
    return model.report(table.drop("label"), table["label"], *path, **options)


@pytest.fixture(scope="module")
def run(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    model.save(folder / "m.lw")
    make_table(1, 60).write_csv(folder / "new.csv")

    def run_command(*words):
        command = [sys.executable, "-c", "from layerwise.cli import main; main()", *words]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    run_command.folder = folder
    return run_command


def test_the_page_is_offline_and_keeps_names_as_text(run, open_page):
    assert run("report", "m.lw", "new.csv", "-o", "page.html").returncode == 0
    page = open_page(run.folder / "page.html")
    assert (
        page.locator(".chart .main-svg:first-child").count() == page.locator(".chart").count() > 9
    )
    assert {TAG, MARKUP, "$a$"} <= set(page.locator(".ytick text").all_text_contents())
    assert page.locator("td", has_text=TAG).count()
    assert "x" not in page.locator("b").all_text_contents()


def test_the_terminal_keeps_names_as_text(run):
    shown = run("explain", "m.lw", "new.csv", "--row", "7", "--effect", MARKUP, "--interactions")
    assert all(text in shown.stdout for text in (TAG, MARKUP, "Row 7", "strength"))


def test_the_command_gives_every_row_as_python_does(run, model):
    written = pl.read_csv(io.StringIO(run("explain", "m.lw", "new.csv", "-o", "-").stdout))
    table = make_table(1, 60)
    assert written.columns == ["output", "prediction", "baseline_", TAG, MARKUP, "baseline"]
    np.testing.assert_allclose(written[:, 3:], model.explain(table).contributions, atol=1e-6)
    rows = json.loads(run("explain", "m.lw", "new.csv", "--json").stdout)["rows"]
    totals = [row["baseline"] + sum(row["contributions"].values()) for row in rows]
    np.testing.assert_allclose(totals, model.predict_proba(table)[:, 0], atol=1e-6)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("explain", "--row", "61"), "no row 61"),
        (("explain", "-o", "new.csv"), "also an input"),
        (("report", "-o", "m.lw"), "also an input"),
    ],
)
def test_commands_refuse_in_one_line(run, words, message):
    done = run(words[0], "m.lw", "new.csv", *words[1:])
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


def test_a_notebook_keeps_names_as_text(model):
    told = model.explain(make_table(1, 2))
    assert TAG in repr(told) and TAG not in told._repr_html_()


def test_charts_of_new_rows_match_scikit_learn(model):
    table = make_table(1)
    report = report_on(model, table)
    assert "rows that the model trained on" not in report.to_html()
    cells = report.chart("confusion").data[0].text
    counts = [[int(cell.split("<")[0]) for cell in row] for row in cells]
    assert counts == confusion_matrix(table["label"], model.predict(table)).tolist()
    curve = report.chart("roc").data[0]
    area = roc_auc_score(table["label"] != "no", model.predict_proba(table)[:, 0])
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(area, abs=0.003)


def test_training_rows_are_recognised_and_held_out_results_lead(model):
    report, scores = report_on(model, make_table(0).reverse()), model.summary_.scores
    header = report.to_html().split("<header>")[1].split("</header>")[0]
    assert "rows that the model trained on" in header
    assert f"<b>{scores['auc']:.3f}</b>" in header
    curve = report.chart("roc").data[0]
    assert np.trapezoid(curve.y, curve.x) == pytest.approx(scores["auc"], abs=0.005)
    cells = report.chart("confusion").data[0].text
    counts = np.array([[int(cell.split("<")[0]) for cell in row] for row in cells])
    assert counts.trace() / counts.sum() == pytest.approx(scores["accuracy"])
    assert counts[0, 0] / counts[0].sum() == pytest.approx(scores["recall"])


def test_rows_keep_their_numbers_past_gaps_and_in_a_sample(model, monkeypatch):
    table = make_table(1).with_columns(label=pl.when(pl.int_range(400) > 9).then("label"))
    table[99, "label"] = "never seen"
    assert "Row 100: actual never seen" in report_on(model, table).to_html()
    monkeypatch.setattr("layerwise.report.findings.MOST_ROWS", 50)
    assert "a sample of 50 of" in report_on(model, table).to_html()


def test_regression_shows_residuals_and_true_coverage():
    old, new = make_table(0), make_table(1)
    model = lw.TabularRegressor("fast", random_state=0).fit(old.drop(TAG), old[TAG])
    report = model.report(new, new[TAG])
    line = report.chart("coverage").data[0]
    lower, upper = model.predict_interval(new, 0.8).T
    inside = ((lower <= new[TAG].to_numpy()) & (new[TAG].to_numpy() <= upper)).mean()
    assert line.y[line.x.index(0.8)] == pytest.approx(inside)
    assert "Residuals" in report.to_html()


def test_images_show_the_misread_and_the_first_layer(tmp_path, open_page):
    X, y = load_digits(return_X_y=True)
    model = lw.MLPClassifier((16,), max_iter=40, random_state=0).fit(X[:600], y[:600])
    X, y = X[600:800], y[600:800]
    report = model.report(X, y, tmp_path / "digits.html", image_shape=(8, 8))
    captions = {label.text for label in report.chart("misread").layout.annotations}
    mistakes = {
        f"{a} read as <b>{b}</b>" for a, b in zip(y, model.predict(X), strict=True) if a != b
    }
    assert captions and captions <= mistakes
    assert "What the first layer" in open_page(tmp_path / "digits.html").inner_text("main")


@pytest.mark.parametrize("case", ["multilabel", "targets", "one column", "one row", "constant"])
def test_unusual_models_have_every_chart(case):
    X = np.random.default_rng(0).normal(size=(60, 1 if case == "one column" else 3))
    kind = lw.MLPRegressor if case in ("targets", "constant") else lw.MLPClassifier
    y = {"multilabel": X > 0, "targets": X, "constant": np.ones(60)}.get(case, X[:, 0] > 0)
    model = kind(hidden_layer_sizes=(4,), max_iter=5, random_state=0).fit(X, y)
    X, y = (X[:1], y[:1]) if case == "one row" else (X, y)
    report = model.report(X, y)
    assert "If the model trained on these rows" in report.to_html()
    for name in ("effect", "contributions", "garson", "olden", "lek"):
        assert model.plot(name, X).data


def test_a_chart_of_errors_needs_the_answers(model):
    with pytest.raises(lw.InputError, match="need y"):
        model.plot("roc", make_table(1))


def test_a_file_too_large_for_memory_is_sampled_in_batches(model, tmp_path, monkeypatch):
    table = make_table(1, 6000).with_columns(label=pl.when(pl.int_range(6000) > 9).then("label"))
    table[5000, "label"] = "never seen"
    table.write_csv(tmp_path / "large.csv")
    monkeypatch.setenv("LAYERWISE_MEMORY", "100KB")
    monkeypatch.setattr("layerwise.workflow.explaining.read_for", None)
    monkeypatch.setattr("layerwise.report.findings.MOST_ROWS", 5900)
    report_on_file(
        model.model_, tmp_path / "large.csv", None, ReadOptions(), tmp_path / "page.html"
    )
    page = " ".join((tmp_path / "page.html").read_text("utf-8").split())
    assert "a sample of 5,900 of 5,990 rows" in page
    assert "Row 5,001: actual never seen" in page
