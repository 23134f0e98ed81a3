import numpy as np
import pytest
from numpy.testing import assert_allclose

import layerwise as lw
from layerwise.report.page import templates, write_page


def labels_of(figure):
    return {annotation.text for annotation in figure.layout.annotations}


def test_the_diagram_shows_each_weight_and_threshold(example):
    network, x, y = example
    assert labels_of(network.plot()) >= {"0.5", "−0.4", "−0.6", "0.9", "γ₂ = −0.1", "θ₁ = 0.2"}
    trace = network.trace(x, y)
    assert {f"{trace.delta_w[0, 1]:.3g}", f"g₂ = {trace.g[1]:.3g}"} <= labels_of(trace.plot())


def test_a_wide_layer_shows_its_strongest_neurons():
    network = lw.Network([784, 50, 10], random_state=0)
    network.weights[0][499] = 5
    assert {"x₅₀₀", "<b>Inputs</b><br>12 of 784"} <= labels_of(network.plot())


@pytest.mark.parametrize("name", ["sigmoid", "tanh", "silu"])
def test_the_dotted_line_is_the_slope_of_the_solid_one(name):
    curve, slope = lw.plot_activations(name).data
    assert_allclose(np.gradient(curve.y, curve.x), slope.y, atol=5e-3)


def test_error_curves_are_the_history(corners):
    network = lw.Network([2, 1])
    with pytest.raises(lw.InputError, match="until fit"):
        network.plot_errors()
    (curve,) = network.fit(corners, [0, 0, 0, 1], epochs=7).plot_errors().data
    assert curve.y.tolist() == network.history.errors


def test_each_region_is_where_its_class_is_predicted(corners):
    network = lw.Network([2, 4, 3], output="softmax", random_state=0).fit(corners, [0, 1, 2, 0])
    regions = network.plot_boundary(corners, [0, 1, 2, 0]).data[:3]
    plane = np.array([(x, y) for y in regions[0].y for x in regions[0].x])
    for label, region in enumerate(regions):
        assert ((region.z.ravel() > 0) == (network.predict(plane) == label)).all()
    with pytest.raises(lw.InputError, match="two inputs"):
        lw.Network([3, 1]).plot_boundary(np.eye(3), [0, 1, 0])


def test_names_stay_text_in_a_page(open_page, tmp_path):
    names = ["</script><b>x", "$a$ &lt; %{y}", '수박 "A"']
    source = """{% extends "page.html" %}{% from "charts.html" import chart %}
        {% block body %}{{ chart(figure, caption) }}{% endblock %}"""
    figure = lw.Network([3, 1]).plot(input_names=names)
    text = templates().from_string(source).render(figure=figure, caption=names[0])
    write_page(text, tmp_path / "page.html")
    page = open_page(tmp_path / "page.html")
    assert page.inner_text("figcaption") == names[0]
    assert set(names) <= set(page.locator(".annotation-text").all_text_contents())
