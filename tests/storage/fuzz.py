"""Feed `load` altered model files whose checksums are valid, then predict and train with them.

python tests/storage/fuzz.py SECONDS [FIRST_SEED]

Anything but a working model or a one-line refusal fails. The file in hand stays on disk.
"""

import copy
import hashlib
import io
import json
import random
import runpy
import sys
import tempfile
import warnings
import zipfile
from contextlib import redirect_stdout, suppress
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse
import typer

import layerwise as lw
from layerwise.cli.app import app
from layerwise.cli.info import info
from layerwise.storage import DIGEST_LENGTH, RECORD

READER_FUZZ = runpy.run_path(str(Path(__file__).parents[1] / "reading" / "fuzz.py"))
VALUES = [
    *(
        None,
        True,
        False,
        0,
        1,
        -1,
        2,
        3,
        17,
        624,
        10**4,
        10**9,
        2**53 - 1,
        2**63,
        -(2**63),
        10**400,
    ),
    *(0.5, -0.5, 1e-320, 1e37, 1e308, "", "a\nb", [], {}, [[]], [1, 1], [None, {}], ["a", "a"]),
    *("sgd", "record", "lbfgs", "adaptive", "softmax", "step", "poisson", "classes", "values"),
    *("number", "category", "date", "time", "boolean", "ignored", "gap", "dummies", "lookup"),
    *("TabularClassifier", "TabularRegressor", "numeric", "table", "many"),
    *("MLPRegressor", "MLPClassifier", "Network", {"float": "nan"}, {"float": 10**400}),
    *({"tuple": [10**9]}, {"items": [[[], 1]]}, {"items": [["x", 10**400]]}),
]
DTYPES = ["f2", "f4", "f8", ">f8", "g", "c8", "i1", "u8", "?", "U3", "S3", "V4"]
SHAPES = [(), (0,), (-1,), (1,), (2**62,), (2**40, 0), (3, 0), (1, 1, 1)]


@cache
def samples():
    """Return the bytes of some model files, each with rows that it takes."""
    X = np.random.RandomState(0).normal(size=(40, 3))
    numbers, frame = (X[:, 0] > 0) + (X[:, 1] > 0) * 1, pl.DataFrame(100 * X, list("abc"))
    small = {"hidden_layer_sizes": (4, 2), "max_iter": 2, "random_state": 0}
    slowing = {"solver": "sgd", "learning_rate": "invscaling"}
    fits = [
        (lw.MLPClassifier(dropout=0.1, **small), X.astype(np.float32), numbers),
        (lw.MLPClassifier(early_stopping=True, **small), X, np.array(["x", "y", "z"])[numbers]),
        (
            lw.MLPClassifier(class_weight={"x": 2}, **small),
            frame,
            np.array(["x", "y"] * 20, object),
        ),
        (lw.MLPClassifier(solver="sgd", learning_rate="adaptive", **small), X, X > 0),
        (lw.MLPRegressor("huber", **slowing, **small), frame, 1e4 * X[:, :2]),
        (lw.MLPRegressor("poisson", **small), scipy.sparse.csr_array(100 * X), 100 * numbers),
    ]
    return _saved(fits)


@cache
def tabular_samples():
    """The same for ensembles, on a table that has every kind of feature."""
    n = np.random.RandomState(0).randint(0, 60, (5, 90))
    table = pl.DataFrame(
        {
            "x": [f"{x},5 %" if x else "?" for x in n[0]],
            "few": np.array(["a", "b", "c"])[n[1] % 3],
            "many": [f"m{x % 7}" for x in n[2]],
            "day": [f"{1 + x % 28}/{1 + x % 12}/2024" for x in n[3]],
            "flag": n[4] > 30,
            "same": 1,
        }
    )
    quick = {"preset": "fast", "random_state": 0}
    fits = [
        (lw.TabularClassifier(threshold="f1", **quick), table, n[0] > 40),
        (lw.TabularClassifier(kinds={"flag": "ignored"}, **quick), table, table["few"]),
        (lw.TabularRegressor(**quick), table, n[:2].T),
    ]
    return _saved(fits)


def _saved(fits):
    found = []
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for model, rows, y in fits:
            model.fit(rows, y).save(path := Path(folder) / "model")
            found.append((path.read_bytes(), rows, y))
    return found


def opened(content):
    """Return a model file's record, and its other members."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return json.loads(members.pop(RECORD)), members


def sealed(record, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        archive.comment = bytes(DIGEST_LENGTH)
        for name, content in {**members, RECORD: json.dumps(record)}.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return with_digest(buffer.getvalue()[:-DIGEST_LENGTH])


def with_digest(body):
    return body + hashlib.sha256(body).hexdigest().encode()


def npy(array, shape=None):
    header = np.lib.format.header_data_from_array_1_0(array)
    header["shape"] = array.shape if shape is None else shape
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    return buffer.getvalue() + array.tobytes()


def places(node):
    """Long lists give only their first items, which would otherwise draw every change."""
    for key in list(node) if isinstance(node, dict) else range(min(len(node), 6)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def alter_record(record, rng):
    everywhere = list(places(record))
    (node, key), (other, other_key) = rng.choices(everywhere, k=2)
    match rng.randrange(6):
        case 0:
            del node[key]
        case 1:
            node[key] = copy.deepcopy(other[other_key])
        case 2 if isinstance(node[key], list):
            node[key] = copy.deepcopy(node[key] * 2)
        case _:
            alike = [value for value in VALUES if type(value) is type(node[key])]
            node[key] = copy.deepcopy(rng.choice(rng.choice([VALUES, alike or VALUES])))


def altered_array(content, rng):
    array = np.load(io.BytesIO(content))
    match rng.randrange(5):
        case 0:
            return npy(array, rng.choice([*SHAPES, (array.size, 1), array.shape[::-1]]))
        case 1:
            return npy(np.arange(array.size).reshape(array.shape).astype(rng.choice(DTYPES)))
        case 2:
            return npy(np.frombuffer(rng.randbytes(array.nbytes), array.dtype), array.shape)
        case 3:
            value = rng.choice([0, -1, 1e-45, 1e38, np.inf, np.nan])
            return npy(np.full(array.shape, value).astype(array.dtype))
    return READER_FUZZ["damage"](content, rng)


def altered(content, rng):
    if rng.random() < 0.1:
        return with_digest(READER_FUZZ["damage"](content[:-DIGEST_LENGTH], rng))
    record, members = opened(content)
    if rng.random() < 0.3:
        name = rng.choice(sorted(members))
        members[name] = altered_array(members[name], rng)
    else:
        for _ in range(rng.choice([1, 1, 1, 2, 3])):
            alter_record(record, rng)
    return sealed(record, members)


def use_estimator(model, X, y):
    assert len(model.predict(X)) == len(y)
    if hasattr(model, "partial_fit"):
        assert model.coefs_[0].shape[0] == X.shape[1]
        model.set_params(early_stopping=False, verbose=False).partial_fit(X, y)
        assert len(model.predict(X)) == len(y)
    elif hasattr(model, "predict_interval"):
        assert len(model.predict_interval(X)) == len(y)
    elif hasattr(model, "set_threshold"):
        assert len(model.set_threshold("f1").predict(X)) == len(y)


def use_commands(path, X):
    """They open any file that `storage` accepts, without the estimators' checks."""
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        for as_json in (False, True):
            info(path, as_json)
        if isinstance(X, pl.DataFrame):
            X.write_csv(data := path.with_name("rows.csv"))
            arguments = ["predict", str(path), str(data)]
            command()(arguments, standalone_mode=False)


command = cache(lambda: typer.main.get_command(app))


def attempt(_, seed, path):
    """Return whether the file was accepted. Odd seeds alter an ensemble."""
    rng, model = random.Random(seed), None
    content, X, y = rng.choice(tabular_samples() if seed % 2 else samples())
    with warnings.catch_warnings(action="ignore"):
        path.write_bytes(altered(content, rng))
        try:
            use_estimator(model := lw.load(path), X, y)
        except (lw.InputError, lw.DivergenceError) as error:  # other weights may well diverge
            assert "\n" not in str(error) and (model is not None or path.name in str(error)), error
        with suppress(lw.InputError):
            use_commands(path, X)
    return model is not None


if __name__ == "__main__":
    samples(), tabular_samples()  # compiling is not a hang
    sys.exit(READER_FUZZ["main"]("model", *sys.argv[1:], attempt=attempt))
