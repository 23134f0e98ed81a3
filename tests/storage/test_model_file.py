import datetime
import os
import runpy
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal, assert_equal

from layerwise import InputError, MLPClassifier, MLPRegressor, limits, load, storage

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

fuzz = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("fuzz.py"))))
X = np.random.RandomState(0).normal(size=(90, 3))
NUMBERS = np.arange(90) % 3
SMALL = {"hidden_layer_sizes": (4,), "max_iter": 3, "random_state": 0}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.lw"


@pytest.fixture
def content(path):
    """The bytes of a small model with scaling and column names, which is saved at `path`."""
    MLPRegressor(**SMALL).fit(pl.DataFrame(100 * X, list("abc")), 100 * X[:, 0]).save(path)
    return path.read_bytes()


def resealed(content, place, value):
    record, members = fuzz.opened(content)
    *parents, last = (int(key) if key.isdigit() else key for key in place.split("."))
    node = record
    for key in parents:
        node = node[key]
    node[last] = value
    return fuzz.sealed(record, members)


FITS = {
    "single precision": (MLPClassifier, {}, X.astype(np.float32), NUMBERS),
    "text": (MLPClassifier, {"class_weight": {"é": 2.5}}, X, np.array(["é", "b", ""])[NUMBERS]),
    "objects": (MLPClassifier, {"early_stopping": True}, X, np.array(["1", "2"] * 45, object)),
    "flags": (MLPClassifier, {"class_weight": {np.True_: 2}}, X, NUMBERS > 0),
    "days": (MLPClassifier, {}, X, NUMBERS.astype("M8[D]")),
    "one class": (MLPClassifier, {"n_iter_no_change": np.inf}, X, NUMBERS * 0),
    "multilabel": (MLPClassifier, {"solver": "lbfgs", "alpha": np.float32(0.5)}, X, X > 0),
    "frame": (MLPRegressor, {"hidden_layer_sizes": [3, 2]}, pl.DataFrame(X * 99), X * 1e5),
    "sparse": (MLPRegressor, {"loss": "poisson"}, scipy.sparse.csr_array(X * 99), NUMBERS * 50),
    "no layers": (MLPRegressor, {"hidden_layer_sizes": (), "loss": "quantile"}, X, X[:, 0]),
}


@pytest.mark.parametrize("fit", FITS)
def test_round_trip(fit, path):
    kind, settings, rows, y = FITS[fit]
    model = kind(**SMALL | settings).fit(rows, y)
    model.save(path)
    loaded, first = load(path), path.read_bytes()
    assert type(loaded) is kind and loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict(rows), model.predict(rows), strict=True)
    for name in [*(name for name in vars(model) if name[-1] == "_"), "coefs_", "intercepts_"]:
        assert_equal(getattr(loaded, name), getattr(model, name), err_msg=name)
    loaded.save(path)
    assert path.read_bytes() == first


def test_a_generator_as_the_seed_is_dropped_but_training_goes_on_the_same(path):
    model = MLPRegressor(**SMALL | {"random_state": np.random.RandomState(0)}).fit(X, NUMBERS)
    model.save(path)
    assert load(path).random_state is None
    assert load(path).partial_fit(X, NUMBERS).loss_ == model.partial_fit(X, NUMBERS).loss_


@pytest.mark.parametrize("labels", [[datetime.date(2024, 1, n) for n in (1, 2)], [b"a", b"b"]])
def test_labels_that_would_come_back_changed_are_refused(labels, content, path):
    model = MLPClassifier(**SMALL).fit(X, NUMBERS % 2)
    model.model_.target = type(model.model_.target)(np.array(labels, object))
    with pytest.raises(InputError, match="cannot be saved"):
        model.save(path)
    assert path.read_bytes() == content


def test_no_training_rows_are_kept(path):
    sizes = []
    for n_rows in (500, 50_000):
        rows = 100 * np.random.RandomState(0).normal(size=(n_rows, 3))
        MLPRegressor(early_stopping=True, **SMALL).fit(rows, rows[:, 0]).save(path)
        content = path.read_bytes()
        assert not any(value.tobytes() in content for value in rows[:500].ravel())
        sizes.append(len(content))
    assert abs(sizes[1] - sizes[0]) < 50  # the digits of the counts and losses


def test_every_flipped_byte_and_every_cut_is_refused_as_damaged(path):
    MLPRegressor(solver="lbfgs", **SMALL).fit(X, NUMBERS).save(path)
    content = path.read_bytes()
    with path.open("r+b", buffering=0) as file:
        for at, byte in enumerate(content):
            file.write(bytes([byte ^ 1 << at % 8]))
            with pytest.raises(InputError, match="damaged"):
                load(path)
            file.seek(at)
            file.write(bytes([byte]))
        assert load(path).n_features_in_ == 3
        for length in reversed(range(len(content))):
            file.truncate(length)
            with pytest.raises(InputError, match="damaged"):
                load(path)


def test_a_newer_version_is_refused(content, path):
    record, members = fuzz.opened(content)
    newer = record | {"version": storage.FORMAT_VERSION + 1, "model": "laid out in another way"}
    path.write_bytes(fuzz.sealed(newer, members))
    with pytest.raises(InputError, match="Upgrade layerwise"):
        load(path)


def test_a_file_beyond_the_limit_is_refused(content, path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", len(content) - 1)
    with pytest.raises(InputError, match="larger than the limit"):
        load(path)


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
def test_a_full_disk_or_a_kill_while_writing_leaves_the_earlier_file(content, path):
    program = """
import os, resource, signal, sys
from layerwise import storage
saved = storage.load(sys.argv[1])
saved.settings["alpha"] = 1
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
try:
    storage.save(saved, sys.argv[1])
except OSError as error:
    print(error, *os.listdir(), flush=True)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # now the write that passes the limit kills
storage.save(saved, sys.argv[1])
"""
    command = [sys.executable, "-c", program, path.name]
    result = subprocess.run(command, cwd=path.parent, capture_output=True, text=True)
    assert result.returncode == -signal.SIGXFSZ, result.stderr
    assert result.stdout.endswith(": 'model.lw' model.lw\n")  # it names the file, and tidies up
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("kind", "MLPClassifier"),
        ("kind", "os.system"),
        ("extra", None),
        ("extra.optimizer", "sgd"),
        ("extra.shuffler.passes", 10**15),
        ("extra.solver.dropout_key", 2**63),
        ("extra.solver.steps", -1),
        ("extra.progress.rate_cuts", 10**12),
        ("extra.split.position", 625),
        ("model.inputs.names", ["a"]),
        ("model.members", []),
        ("model.members.0.architecture.sizes", [3, 10**9, 1]),
        ("model.members.0.architecture.knots", [10**9]),
        ("model.scaling.1", [1, 1, 1]),
        ("model.target.n_outputs", 10**12),
        ("settings.unheard_of", 1),
    ],
)
def test_a_resealed_record_that_makes_no_sense_is_refused(content, path, place, value):
    path.write_bytes(resealed(content, place, value))
    with pytest.raises(InputError, match=path.name):
        load(path)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("inputs.columns.0.name", "few"),
        ("inputs.columns.0.quantiles", []),
        ("inputs.columns.0.missing_share", 1e300),
        ("inputs.columns.1.kind", "number"),
        ("inputs.columns.1.levels", ["a"]),
        ("inputs.columns.2.levels", list("abcdefghijklmnop")),
        ("inputs.columns.2.features.0.n_codes", 10**6),
        ("inputs.columns.5.kind", "date"),
        ("inputs.conventions.decimal", "("),
        ("inputs.conventions.kept_marks", 3),
        ("target.spreads.0.ratios", []),
        ("target.spreads.0.usual_errors", [1, 2, 3]),
        ("target.names", ["one"]),
        ("weights", [1.0]),
    ],
)
def test_a_resealed_ensemble_that_makes_no_sense_is_refused(path, place, value):
    path.write_bytes(resealed(fuzz.tabular_samples()[-1][0], f"model.{place}", value))
    with pytest.raises(InputError, match=path.name):
        load(path)


@pytest.mark.parametrize(
    "array",
    [
        fuzz.npy(np.zeros((3, 4)), (2**40, 4)),
        fuzz.npy(np.zeros((4, 3))),
        fuzz.npy(np.full((3, 4), np.nan)),
        fuzz.npy(np.zeros((3, 4), np.float32)),
        fuzz.npy(np.zeros((3, 4))).replace(b"'<f8'", b"'|O' "),
    ],
    ids=["vast", "transposed", "NaN", "mixed precision", "objects"],
)
def test_resealed_weights_that_make_no_sense_are_refused(content, path, array):
    record, members = fuzz.opened(content)
    members[record["model"]["members"][0]["arrays"]["weights.0"]] = array
    path.write_bytes(fuzz.sealed(record, members))
    with pytest.raises(InputError, match="not a valid"):
        load(path)


def test_a_compressed_file_is_refused_before_it_is_unpacked(content, path):
    path.write_bytes(fuzz.sealed(*fuzz.opened(content), zipfile.ZIP_DEFLATED))
    with pytest.raises(InputError, match="compressed"):
        load(path)


def test_a_short_run_of_the_fuzzer(path):
    accepted = [fuzz.attempt("model", seed, path) for seed in range(600)]
    assert 0.1 < np.mean(accepted) < 0.9
