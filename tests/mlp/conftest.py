import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.preprocessing import scale

from layerwise import MLPClassifier, MLPRegressor


@pytest.fixture
def classes():
    X, y = make_classification(450, 8, n_informative=5, n_classes=3, class_sep=2, random_state=0)
    return scale(X), y


@pytest.fixture
def values():
    X, y = make_regression(450, 8, n_informative=5, noise=10, random_state=0)
    return X, scale(y)


@pytest.fixture(params=[MLPClassifier, MLPRegressor])
def kind(request):
    return request.param


@pytest.fixture
def data(kind, classes, values):
    return classes if kind is MLPClassifier else values


@pytest.fixture
def first_call(kind):
    """What the first call of partial_fit needs beside X and y."""
    return {"classes": [0, 1, 2]} if kind is MLPClassifier else {}
