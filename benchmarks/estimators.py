"""Time MLPClassifier and MLPRegressor beside scikit-learn's, and prediction beside ONNX Runtime.

    python benchmarks/estimators.py [CASE ...]

Each time is the best of several runs, after one that warms up.
"""

import sys
import timeit
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import scipy.sparse
from sklearn import neural_network
from sklearn.datasets import make_classification, make_regression
from sklearn.model_selection import GridSearchCV

import layerwise

Work = Callable[[], Any]
FIXED = {"random_state": 0, "n_iter_no_change": 10**6}
X, y = make_classification(20_000, 30, n_informative=15, n_classes=3, random_state=0)


def float64(library: ModuleType) -> Work:
    return lambda: library.MLPClassifier(max_iter=10, **FIXED).fit(X, y)


def float64_wide(library: ModuleType) -> Work:
    return lambda: library.MLPClassifier((300, 200), "tanh", max_iter=2, **FIXED).fit(X, y)


def sparse(library: ModuleType) -> Work:
    words = scipy.sparse.random(5000, 20_000, 0.004, "csr", rng=0)
    return lambda: library.MLPClassifier(max_iter=2, **FIXED).fit(words, y[:5000])


def lbfgs(library: ModuleType) -> Work:
    model = library.MLPClassifier((50,), solver="lbfgs", max_iter=50, tol=0, random_state=0)
    return lambda: model.fit(X[:5000], y[:5000])


def lbfgs_small(library: ModuleType) -> Work:
    model = library.MLPClassifier(solver="lbfgs", max_iter=30, tol=0, random_state=0)
    return lambda: model.fit(X[:500], y[:500])


def regression(library: ModuleType) -> Work:
    rows, values = make_regression(10_000, 20, noise=10, random_state=0)
    model = library.MLPRegressor(hidden_layer_sizes=(64, 32), max_iter=10, **FIXED)
    return lambda: model.fit(rows, values / values.std())


def early_stopping(library: ModuleType) -> Work:
    return lambda: library.MLPClassifier(max_iter=10, early_stopping=True, **FIXED).fit(X, y)


def partial_fit(library: ModuleType) -> Work:
    model, classes = library.MLPClassifier(random_state=0), np.unique(y)
    return lambda: [
        model.partial_fit(X[i : i + 32], y[i : i + 32], classes=classes) for i in range(200)
    ]


def search(library: ModuleType) -> Work:
    grid = {"alpha": [1e-4, 1e-2], "hidden_layer_sizes": [(50,), (100, 50)]}
    model = library.MLPClassifier(max_iter=30, **FIXED)
    return lambda: GridSearchCV(model, grid, cv=3, n_jobs=2).fit(X[:6000], y[:6000])


def _predictor(library: ModuleType) -> Any:
    return library.MLPClassifier((64, 64), max_iter=2, **FIXED).fit(X.astype(np.float32), y)


def predict_one(library: ModuleType) -> Work:
    model, row = _predictor(library), X[:1].astype(np.float32)
    return lambda: model.predict_proba(row)


def predict_many(library: ModuleType) -> Work:
    """The peer here is ONNX Runtime, on a graph of just the layers."""
    model, rows = _predictor(library), np.tile(X, (5, 1)).astype(np.float32)
    if library is layerwise:
        return lambda: model.predict_proba(rows)
    import onnx
    import onnxruntime

    text = """<ir_version: 9, opset_import: ["": 18]> mlp (float[n, 30] x) => (float[n, 3] p) {
        z0 = Gemm(x, w0, b0) a0 = Relu(z0) z1 = Gemm(a0, w1, b1) a1 = Relu(z1)
        z2 = Gemm(a1, w2, b2) p = Softmax(z2) }"""
    graph = onnx.parser.parse_model(text)
    for letter, arrays in (("w", model.coefs_), ("b", model.intercepts_)):
        for layer, array in enumerate(arrays):
            graph.graph.initializer.append(onnx.numpy_helper.from_array(array, f"{letter}{layer}"))
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    return lambda: session.run(None, {"x": rows})


CASES = (
    *(float64, float64_wide, sparse, lbfgs, lbfgs_small, regression, early_stopping),
    *(partial_fit, search, predict_one, predict_many),
)


def best_seconds(work: Work) -> float:
    work()
    timer = timeit.Timer(work)
    number, _ = timer.autorange()
    return min(timer.repeat(3, number)) / number


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for case in CASES:
        if case.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            ours, theirs = (best_seconds(case(library)) for library in (layerwise, neural_network))
            times = f"{theirs * 1e3:9.3f} ms to {ours * 1e3:9.3f} ms"
            print(f"{case.__name__:15} {times} {theirs / ours:5.1f}x", flush=True)
