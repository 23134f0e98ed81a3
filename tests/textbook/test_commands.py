import json
import shlex

import pytest
from typer.testing import CliRunner

import layerwise as lw
from layerwise.cli.app import app


def trace(arguments):
    return (
        CliRunner().invoke(app, ["trace", *shlex.split(arguments)], catch_exceptions=False).stdout
    )


def test_options_json_and_a_saved_network_give_the_same_step(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network, x, y = example
    (v, w), (gamma, theta) = network.weights, network.thresholds
    letters = {"v": v, "w": w, "gamma": gamma, "theta": theta}
    step = {name: array.tolist() for name, array in letters.items()} | {"x": x, "y": y, "eta": 0.1}
    (tmp_path / "step.json").write_text(json.dumps(step))
    network.save("net.lw")
    sample = "--x 0.8,-0.5 --y '0 1' --learning-rate 0.1"
    layers = (
        "--weights '0.5,-0.4; 0.2,0.8' --weights '[[-0.6, 0.3], [0.9, 0.7]]' "
        "--thresholds 0.3,-0.1 --thresholds 0.2,0.4"
    )
    expected = network.trace(x, y, 0.1)
    for source in (f"{layers} {sample}", "step.json", f"net.lw {sample}"):
        assert json.loads(trace(f"{source} --json")) == expected.to_dict()
    assert trace("step.json --latex --digits 3").strip() == expected.to_latex(3)


def test_what_is_not_given_is_drawn_by_the_seed():
    assert trace("--seed 3") == trace("--seed 3") != trace("--seed 4")
    assert "θ" not in trace("--sizes 2-3-1 --no-thresholds")
    assert "Given: a 4-3-1 network" in trace("--x 1,2,3,4 --y 1")
    assert "exp(β_j − θ_j) / Σ_k" in trace("--activation relu --output-activation softmax")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--sizes 2", "--sizes takes"),
        ("--x 1,two", "--x takes numbers"),
        ("--x 1,nan", "finite"),
        ("--weights '1,2;3'", "weights of layer 1"),
        ("--weights '1,2;3,4' --weights '1;2;3'", r"layer 2 .*\(3, 1\), but need \(2, 1\)"),
        ("--sizes 2,2 --x 1,2,3", r"\(3,\), but layer 1"),
        ("--activation step", "slope is 0"),
        ("--digits 0", "digits must be"),
        ("--json --latex", "not both"),
    ],
)
def test_bad_options_are_named(arguments, message):
    with pytest.raises(lw.InputError, match=message):
        trace(arguments)


@pytest.mark.parametrize("content", ["", "[1]", '{"wieghts": []}', '{"weights": 3}', "\0\xff"])
def test_a_bad_file_is_named(tmp_path, monkeypatch, content):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "step.json").write_text(content, encoding="utf-8")
    with pytest.raises(lw.InputError, match=r"step\.json is neither"):
        trace("step.json")
