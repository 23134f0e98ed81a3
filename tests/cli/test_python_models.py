"""The commands on models that were saved from Python."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import layerwise as lw

pytestmark = pytest.mark.filterwarnings("ignore")

X = np.random.default_rng(0).normal(size=(120, 3))
FRAME = pl.DataFrame(X, list("abc"))
NAMES = np.array(["no", "yes", "maybe"])[(X[:, :2] > 0).sum(axis=1)]
SMALL = {"hidden_layer_sizes": (8,), "max_iter": 20, "random_state": 0}
FITS = {
    "tabular": (lambda: lw.TabularClassifier("fast", random_state=0), NAMES),
    "tabular flags": (lambda: lw.TabularClassifier("fast", random_state=0), X[:, 0] > 0),
    "tabular outputs": (lambda: lw.TabularRegressor("fast", random_state=0), X[:, :2] ** 2),
    "classes": (lambda: lw.MLPClassifier(**SMALL), NAMES),
    "alike classes": (lambda: lw.MLPClassifier(**SMALL), np.array(["a", "A", "1"] * 40)),
    "float classes": (lambda: lw.MLPClassifier(**SMALL), np.sign(X[:, 0])),
    "multilabel": (lambda: lw.MLPClassifier(**SMALL), (X > 0) * 1),
    "one output": (lambda: lw.MLPRegressor(**SMALL), 1e4 * X[:, 0]),
    "outputs": (lambda: lw.MLPRegressor(**SMALL), X[:, :2]),
}


def check_commands(run, model, y, classify, named):
    model.save("model.lw")
    expected = model.forward(X) if isinstance(model, lw.Network) else model.predict(X)
    answers = pl.DataFrame(y.reshape(120, -1)).rename(lambda name: f"y{name[-1]}")
    inputs = FRAME.select(reversed(FRAME.columns)) if named else FRAME
    inputs.write_csv("named.csv")
    FRAME.write_csv("bare.csv", include_header=False)
    inputs.hstack(answers).write_csv("labelled.csv")
    for data in ("named.csv", "bare.csv"):
        found = run("predict", "model.lw", data).table.to_numpy().reshape(expected.shape)
        assert (found == expected).all() if classify else found == pytest.approx(expected, rel=1e-5)

    targets = [word for name in answers.columns for word in ("--target", name)]
    scores = run("evaluate", "model.lw", "labelled.csv", *targets, "--json").json["scores"]
    if classify:
        assert scores["accuracy"] == metrics.accuracy_score(y, expected) and scores["log_loss"] > 0
    else:
        assert scores["r2"] == pytest.approx(metrics.r2_score(y, expected), rel=1e-5)
    assert "--target" in run("evaluate", "model.lw", "labelled.csv").refusal
    assert type(model).__name__ in run("info", "model.lw").out
    assert run("info", "model.lw", "--json").json["task"] == (
        "classification" if classify else "regression"
    )


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("fit", FITS)
def test_estimators(run, fit, named):
    make, y = FITS[fit]
    model = make().fit(FRAME if named else X, y)
    check_commands(run, model, y, hasattr(model, "classes_"), named)


def test_a_network(run):
    check_commands(run, lw.Network([3, 4, 2]), (X[:, :2] > 0) * 1.0, classify=False, named=False)


@pytest.mark.parametrize("kind", [lw.TabularRegressor, lw.MLPRegressor])
def test_unnamed_columns_with_a_named_target(run, kind):
    y = pl.Series("y", X[:, 0] ** 2)
    model = kind(random_state=0).fit(X.astype(np.float32), y)
    model.save("model.lw")
    for header in (True, False):
        FRAME.write_csv("rows.csv", include_header=header)
        found = run("predict", "model.lw", "rows.csv").table["prediction"].to_numpy()
        assert found == pytest.approx(model.predict(X), abs=1e-5)


def test_a_plain_network_names_what_it_cannot_take(run):
    lw.MLPRegressor(**SMALL).fit(FRAME, X[:, 0]).save("model.lw")
    FRAME.with_columns(b=pl.when(pl.int_range(120) != 7).then("b")).write_csv("gap.csv")
    assert "row 7, column 'b'" in run("predict", "model.lw", "gap.csv").refusal
    FRAME.write_csv("rows.csv")
    assert "no intervals" in run("predict", "model.lw", "rows.csv", "--interval", 0.9).refusal
