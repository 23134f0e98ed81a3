"""The method itself, with every number in view.

Plotly and Jinja2 are imported only when a picture or a page is asked for.
"""

from layerwise.textbook.network import Network
from layerwise.textbook.perceptron import Perceptron
from layerwise.textbook.pictures import plot_activations, plot_errors
from layerwise.textbook.trace import Trace

__all__ = ["Network", "Perceptron", "Trace", "plot_activations", "plot_errors"]
