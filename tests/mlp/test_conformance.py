"""scikit-learn's own checks, and its own tests of its MLP."""

import inspect
import subprocess
import sys

import pytest
from sklearn import neural_network
from sklearn.utils.estimator_checks import parametrize_with_checks

from layerwise import MLPClassifier, MLPRegressor

USE_PRIVATE_ATTRIBUTES = [
    "test_gradient",
    "test_learning_rate_warmstart",
    "test_adaptive_learning_rate",
    "test_n_iter_no_change",
    "test_n_iter_no_change_inf",
]
EXPECT_A_TRAP = [
    "test_nonfinite_params",
    "test_mlp_diverging_loss",
    "test_early_stopping_stratified",
]
SWAPPED = """
import sys, numpy, pytest, layerwise
from sklearn import neural_network

neural_network.MLPClassifier = layerwise.MLPClassifier
neural_network.MLPRegressor = layerwise.MLPRegressor

class Choice:
    def pytest_collection_modifyitems(self, items):
        assert items[0].module.MLPClassifier is layerwise.MLPClassifier
        items[:] = [item for item in items if item.originalname not in sys.argv]

    def pytest_runtest_call(self):
        numpy.random.seed(0)  # some of the tests give no seed

arguments = ["-q", "-pno:cacheprovider", "--pyargs", "sklearn.neural_network.tests.test_mlp"]
sys.exit(pytest.main(arguments, [Choice()]))
"""


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([MLPClassifier(), MLPRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_installed_tests_pass_with_our_classes(tmp_path):
    command = [sys.executable, "-c", SWAPPED, *USE_PRIVATE_ATTRIBUTES, *EXPECT_A_TRAP]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_parameter_has_the_same_default_and_position(kind):
    ours, theirs = (
        inspect.signature(one).parameters for one in (kind, getattr(neural_network, kind.__name__))
    )
    for place, (name, parameter) in enumerate(theirs.items()):
        assert (ours[name].default, ours[name].kind) == (parameter.default, parameter.kind)
        assert parameter.kind == parameter.KEYWORD_ONLY or list(ours)[place] == name
