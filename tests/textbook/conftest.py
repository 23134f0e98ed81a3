import numpy as np
import pytest

import layerwise as lw


@pytest.fixture
def corners():
    return np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])


@pytest.fixture
def example():
    """A 2-2-2 step, whose results `test_trace` checks against PyTorch."""
    network = lw.Network([2, 2, 2])
    network.weights = [[[0.5, -0.4], [0.2, 0.8]], [[-0.6, 0.3], [0.9, 0.7]]]
    network.thresholds = [[0.3, -0.1], [0.2, 0.4]]
    return network, [0.8, -0.5], [0.0, 1.0]


@pytest.fixture
def random_case():
    """Draws a network of any depth, activations and loss, with rows and targets that suit it."""
    hidden = ["sigmoid", "tanh", "relu", "identity", "leaky_relu", "silu", "gelu"]
    heads = [
        ("sigmoid", "squared_error"),
        ("identity", "squared_error"),
        ("softmax", "cross_entropy"),
        ("softmax", "squared_error"),
        ("sigmoid", "binary_cross_entropy"),
        ("tanh", "huber"),
        ("identity", "quantile"),
        ("exp", "poisson"),
    ]

    def draw(seed, n_rows=1):
        random = np.random.RandomState(seed)
        sizes = [*random.randint(1, 5, 1 + seed % 3 + seed % 2), random.randint(2, 4)]
        network = lw.Network(
            sizes,
            random.choice(hidden, len(sizes) - 2),
            *heads[seed % len(heads)],
            thresholds=seed % 5 > 0,
            random_state=random,
        )
        rows = random.normal(size=(n_rows, sizes[0]))
        return network, rows, random.dirichlet(np.ones(sizes[-1]), n_rows)

    return draw
