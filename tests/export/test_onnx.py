import json
import subprocess
import sys
from datetime import datetime, time, timedelta

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import polars as pl
import pytest

import layerwise as lw
from layerwise.export import recording, symbols, write_onnx
from layerwise.export.signature import feeds_for
from layerwise.formulas.activations import ACTIVATIONS, Activation
from layerwise.model import Model, Values
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import glorot
from layerwise.tables.numeric import NumericInputs
from layerwise.tables.profiling import profile

pytestmark = pytest.mark.filterwarnings(
    "ignore::layerwise.DataWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
CITIES = ["New York", "Paris", "Москва", "São Paulo", "서울", "Na", "007", "1.5"]


def messy(n, seed):
    random = np.random.default_rng(seed)

    def gappy(values):
        return [None if random.random() < 0.1 else value for value in values]

    hours = random.integers(0, 30_000, n).tolist()
    return pl.DataFrame(
        {
            "label": gappy(random.lognormal(size=n).tolist()),
            "city": gappy(random.choice(CITIES, n).tolist()),
            "constant": [1] * n,
            "크기": 1e9 + random.normal(size=n),
            "plan": random.choice(["Basic", "Plus", "+"], n),
            "paid": gappy((random.random(n) < 0.5).tolist()),
            "when": gappy([datetime(2020, 1, 1) + timedelta(hours=h) for h in hours]),
            "clock": [time(h % 24, h % 60) for h in hours],
            "": random.integers(0, 5, n),
        }
    )


def signal(table):
    city = np.array([CITIES.index(c) if c else -3 for c in table["city"]])
    return city + table["label"].fill_null(2).log().to_numpy() + (table["plan"] == "+").to_numpy()


def by_hand(table):
    """Follow the metadata's words, with none of our code."""
    table = table.drop("constant").rename({"": "_"})
    table = table.with_columns(
        pl.col("when").dt.epoch("s"), pl.col("clock").cast(pl.Int64) / 1e9
    ).with_columns(pl.selectors.string().fill_null(""), (~pl.selectors.string()).cast(pl.Float64))
    return {column.name: column.to_numpy()[:, None] for column in table}


def exported(estimator, folder):
    estimator.to_onnx(folder / "model.onnx")
    return onnxruntime.InferenceSession(folder / "model.onnx")


def untrained(table):
    """Random weights make every input matter."""
    encoding = profile(table, True, {})
    n_inputs = encoding.n_columns + 3 * len(encoding.knots)
    network = glorot(
        Architecture((n_inputs, 8, 1), ("silu", "identity"), knots=encoding.knots),
        np.float32,
        random := np.random.RandomState(0),
    )
    network.scale[:], network.table[:] = 1, random.normal(size=network.table.shape)
    return Model(encoding, (network,), Values(1))


@pytest.fixture(scope="module")
def classifier():
    table = messy(400, 0)
    labels = np.where(signal(table) > 5, "=yes", "нет")
    return lw.TabularClassifier("fast", random_state=0, threshold=0.2).fit(table, labels)


@pytest.fixture(scope="module")
def session(classifier, tmp_path_factory):
    return exported(classifier, tmp_path_factory.mktemp("onnx"))


@pytest.mark.parametrize("n_rows", [1, 300])
def test_raw_columns_give_the_same_labels_and_probabilities(classifier, session, n_rows):
    table = messy(300, 1).head(n_rows)
    labels, probabilities = session.run(None, by_hand(table))
    np.testing.assert_allclose(probabilities, classifier.predict_proba(table), atol=1e-5)
    assert labels.tolist() == classifier.predict(table).tolist()


def test_no_rows_give_no_predictions(session):
    labels, probabilities = session.run(None, by_hand(messy(20, 1).clear()))
    assert (labels.shape, probabilities.shape) == ((0,), (0, 2))


def test_text_matches_as_it_does_in_predict(classifier, session):
    cells = ["nEW yORK", "  new   york ", "New", "New York City", "a b c d e f g", "МОСКВА"]
    cells += ["москва", "SÃO PAULO", "Sa\u0303o Paulo", "Na", "NA", "na", " N/A", "?", "", " "]
    cells += [None, "7", "7.0", "1.5", "Atlantis", "서울"]
    table = messy(len(cells), 2).with_columns(city=pl.Series(cells))
    _, probabilities = session.run(None, by_hand(table))
    np.testing.assert_allclose(probabilities, classifier.predict_proba(table), atol=1e-5)


def test_metadata_describes_every_input_and_output(classifier, session):
    metadata = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    inputs = {entry["name"]: entry for entry in metadata["inputs"]}
    assert list(inputs) == [port.name for port in session.get_inputs()]
    assert set(inputs["city"]["levels"]) == set(CITIES) and inputs["city"]["missing"] == ""
    assert "1970" in metadata["kinds"][inputs["when"]["kind"]]
    assert [entry["name"] for entry in metadata["outputs"]] == ["label_", "probabilities"]
    assert metadata["outputs"][1]["classes"] == classifier.classes_.tolist()


def test_two_scaled_targets(tmp_path):
    table, new = messy(300, 0), messy(100, 1)
    y = np.column_stack([1e6 + 50 * signal(table), np.maximum(signal(table), 0)])
    model = lw.TabularRegressor("fast", random_state=0).fit(table, y)
    (values,) = exported(model, tmp_path).run(None, model.onnx_inputs(new))
    assert (np.abs(values - model.predict(new)) < 1e-4 * y.std(axis=0)).all()


def test_a_table_without_names_is_one_matrix(tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 4))
    X[:, 1], X[::7, 2] = 5, np.nan
    model = lw.TabularClassifier("fast", random_state=0).fit(X, np.digitize(X[:, 0], [-1, 1]))
    labels, probabilities = exported(model, tmp_path).run(None, {"X": X})
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-5)
    assert labels.tolist() == model.predict(X).tolist()


PLAIN = {
    "binary": (lw.MLPClassifier, {}, lambda z: z[:, 0] > 0),
    "classes": (lw.MLPClassifier, {}, lambda z: np.array(["a", "b", "c"])[z.argmax(axis=1)]),
    "one class": (lw.MLPClassifier, {}, lambda z: np.full(len(z), 4)),
    "multilabel": (lw.MLPClassifier, {}, lambda z: (z > 0).astype(int)),
    "scaled target": (lw.MLPRegressor, {"standardize": True}, lambda z: 5e4 + 1e4 * z[:, 0]),
    "two outputs": (lw.MLPRegressor, {"activation": "gelu"}, lambda z: z[:, :2]),
    "poisson": (lw.MLPRegressor, {"loss": "poisson"}, lambda z: np.round(np.exp(z[:, 0]))),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("case", PLAIN)
def test_plain_networks_in_their_own_precision(case, dtype, tmp_path):
    kind, settings, answer = PLAIN[case]
    z = np.random.default_rng(0).normal(size=(100, 3))
    X = (100 + 20 * z).astype(dtype)
    model = kind(hidden_layer_sizes=8, max_iter=20, random_state=0, **settings).fit(X, answer(z))
    precision = model.model_.members[0].dtype
    found = exported(model, tmp_path).run(None, {"X": X.astype(precision)})
    tolerance = 1e-4 if precision == np.float32 else 1e-9
    assert found[0].shape == model.predict(X).shape and found[-1].dtype == precision
    if kind is lw.MLPClassifier:
        assert found[0].tolist() == model.predict(X).tolist()
        np.testing.assert_allclose(found[1], model.predict_proba(X), atol=tolerance)
    else:
        np.testing.assert_allclose(found[0], model.predict(X), atol=tolerance * answer(z).std())


def test_plain_network_takes_named_columns_and_passes_on_what_is_not_finite(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["b", "a"])
    model = lw.MLPRegressor(activation="tanh", max_iter=5, random_state=0).fit(X, X["a"])
    session, feeds = exported(model, tmp_path), model.onnx_inputs(X[["a", "b"]])
    assert list(feeds) == ["b", "a"]
    feeds["a"][:2, 0] = np.nan, np.inf
    (values,) = session.run(None, feeds)
    assert np.isnan(values[:2]).all()
    np.testing.assert_allclose(values[2:], model.predict(X)[2:], atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [*ACTIVATIONS, "softsign"])
def test_every_activation_exports_and_so_does_a_new_one(name, dtype, monkeypatch):
    from layerwise.network.passes import forward

    new = Activation(lambda ops, z: z / (1 + ops.abs(z)), lambda ops, z, a: a)
    network = glorot(Architecture((3, 4), ("identity",)), dtype, np.random.RandomState(0))
    model = Model(NumericInputs(3), (network,), Values(4))
    monkeypatch.setitem(ACTIVATIONS, "softsign", new)
    network.architecture = Architecture((3, 4), (name,))
    X = np.random.default_rng(0).normal(size=(50, 3)).astype(dtype) * 5
    session = onnxruntime.InferenceSession(recording.record(model).SerializeToString())
    (found,) = session.run(None, {"X": X})
    np.testing.assert_allclose(found, forward(network, X).outputs, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_random_tables_agree(seed, tmp_path):
    random = np.random.default_rng(seed)
    table = messy(int(random.integers(30, 600)), seed)
    names = ["city", *random.permutation(table.drop("city").columns)[: random.integers(8)]]
    model, new = untrained(table[names]), messy(100, 99)
    write_onnx(model, tmp_path / "m.onnx")
    (found,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, feeds_for(model, new))
    np.testing.assert_allclose(found, model.estimates(model.encode(new))[:, 0], atol=1e-5)


def test_the_graph_does_not_grow_with_columns_or_levels():
    random = np.random.default_rng(0)

    def graph(n_columns, n_levels):
        table = pl.from_numpy(random.normal(size=(2 * n_levels, n_columns)))
        levels = pl.Series([f"L{i // 2}" for i in range(2 * n_levels)])
        return recording.record(untrained(table.with_columns(a=levels, b=levels))).graph

    small, large = graph(3, 100), graph(150, 2000)
    assert len(large.node) == len(small.node) < 200
    assert {node.domain for node in large.node} == {"", "ai.onnx.ml"}


def test_over_a_thousand_columns(tmp_path):
    table = pl.from_numpy(np.random.default_rng(0).normal(size=(20, 1100)))
    assert write_onnx(untrained(table), tmp_path / "m.onnx", table) < 1e-4


def test_a_graph_that_disagrees_is_not_written(classifier, tmp_path, monkeypatch):
    monkeypatch.setattr(symbols.Recorder, "sqrt", lambda self, x: x)
    (path := tmp_path / "m.onnx").write_text("earlier")
    with pytest.raises(lw.InputError, match="differs from predict"):
        classifier.to_onnx(path)
    assert path.read_text() == "earlier"


def test_the_users_rows_are_checked_too(classifier, tmp_path):
    table = messy(3, 0).with_columns(city=pl.Series(["Paris", "Ｐａｒｉｓ", "Paris"]))
    with pytest.raises(lw.InputError, match="your row 2"):
        classifier.to_onnx(tmp_path / "m.onnx", table)


def test_without_onnx_the_install_command_is_given(classifier, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"pip install 'layerwise\[onnx\]'"):
        classifier.to_onnx(tmp_path / "m.onnx")


def test_the_command(classifier, tmp_path):
    classifier.save(tmp_path / "m.lw")
    messy(20, 3).write_parquet(tmp_path / "new.parquet")

    def run(*words):
        command = [sys.executable, "-c", "from layerwise.cli import main; main()", "export"]
        return subprocess.run([*command, *words], cwd=tmp_path, capture_output=True, text=True)

    assert "agrees" in run("m.lw", "-o", "m.onnx").stderr
    onnx.checker.check_model(tmp_path / "m.onnx")
    refused = run("m.lw", "-o", "m.lw")
    assert refused.returncode == 1 and "also an input" in refused.stderr
