"""The cache, and other CPU targets. Each test needs a fresh compile, so each checks both."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features

from layerwise.kernels import cache, compilation

ANNOUNCEMENT = "Compiling layerwise's"
NETWORK = """
import sys
import numpy as np
from layerwise.kernels import compilation
from layerwise.model import Model, Values
from layerwise.tables.numeric import NumericInputs
from layerwise.network.architecture import Architecture
from layerwise.network.parameters import Parameters

network = Parameters(Architecture((1, 1), ("leaky_relu",)), np.float32)
network.weights[0][:] = 1

def predict():
    model = Model(NumericInputs(1), (network,), Values(1))
    print(round(model.outputs(np.array([[-100.0]])).item()), flush=True)
"""
SMALL_PREDICTION = NETWORK + "predict(); assert 'numba' not in sys.modules"
COMPILED_PREDICTION = NETWORK + "compilation.entries(network.dtype); predict()"
FORK_WHILE_LOADING = f"""{NETWORK}
import os, signal, threading, time
loader = threading.Thread(target=compilation.entries, args=[network.dtype])
loader.start()
while "layerwise.kernels.entries" not in sys.modules:
    time.sleep(0.001)
if os.fork() == 0:
    signal.alarm(120)
    compilation.entries(network.dtype)
    predict()
    os._exit(0)
assert os.wait()[1] == 0
"""
ENGINE_TESTS = """
import sys, numpy, pytest
from layerwise.kernels.simd import cpu
precision, shape, *files = sys.argv[1:]
if shape == "+neon":
    cpu.REGISTERS = cpu.registers_for(shape)
assert cpu.REGISTERS == cpu.registers_for(shape)
from layerwise.kernels import compilation
compilation.entries(numpy.dtype(precision))
sys.exit(pytest.main(["-qx", "-pno:cacheprovider", "-k", precision, *files]))
"""


@pytest.fixture
def check_engine(python):
    """Run the engine's own tests in one precision, and return what it said while compiling."""

    def check(precision, shape, **variables):
        files = [Path(__file__).with_name(f"test_{name}.py") for name in ("gradients", "routines")]
        return python(ENGINE_TESTS, precision, shape, *files, **variables)[1]

    return check


def test_first_runs_later_runs_and_an_edited_formula_with_the_neon_tile(
    python, check_engine, tmp_path
):
    package = tmp_path / "source" / "layerwise"
    shutil.copytree(cache.PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    apart = {"PYTHONPATH": package.parent, "LAYERWISE_CACHE": tmp_path / "cache"}
    assert python(SMALL_PREDICTION, **apart) == ("-1\n", "")

    programs = [COMPILED_PREDICTION, COMPILED_PREDICTION]
    programs += [FORK_WHILE_LOADING] * hasattr(os, "fork")
    at_once = [python.start(program, **apart) for program in programs]
    printed, notes = zip(*map(python.finish, at_once), strict=True)
    assert set(printed) == {"-1\n"}
    assert "".join(notes).count(ANNOUNCEMENT) == 1 and "This happens once" in "".join(notes)
    assert python(COMPILED_PREDICTION, **apart) == ("-1\n", "")
    assert not list(package.rglob("*.nb?"))

    formulas = package / "formulas" / "activations.py"
    formulas.write_bytes(formulas.read_bytes().replace(b"LEAK = 0.01", b"LEAK = 0.250"))
    assert ANNOUNCEMENT in check_engine("float32", "+neon", **apart)
    assert python(COMPILED_PREDICTION, **apart) == ("-25\n", "")


def test_a_damaged_cache_is_replaced_on_the_generic_target(check_engine, tmp_path):
    compilation.entries(np.dtype(np.float64))
    sound = cache.folder_for("float64")
    damaged = tmp_path / sound.parent.name / sound.name
    shutil.copytree(sound, damaged)
    for file in damaged.rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:100])

    notes = check_engine("float64", "", NUMBA_CPU_NAME="generic", LAYERWISE_CACHE=tmp_path)
    assert ANNOUNCEMENT in notes
    assert min(file.stat().st_size for file in damaged.rglob("*.nb?")) > 100


def test_an_unwritable_cache_is_done_without_on_the_avx2_target(check_engine, tmp_path):
    if "+avx2" not in get_host_cpu_features().split(","):
        pytest.skip("this CPU has no AVX2")
    (tmp_path / "file").touch()  # permissions would not stop the superuser
    target = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"}
    notes = check_engine("float32", "+avx2", LAYERWISE_CACHE=tmp_path / "file", **target)
    assert ANNOUNCEMENT in notes and "cannot be kept" in notes


def test_one_flipped_bit_of_machine_code_is_never_run(monkeypatch, tmp_path):
    monkeypatch.setenv("LAYERWISE_CACHE", str(tmp_path))
    with cache.held("float32") as folder:
        assert not cache.is_filled("float32")
        (folder / "train.nbc").write_bytes(b"0")
    with cache.held("float32"):
        assert cache.is_filled("float32") and (folder / "train.nbc").exists()
    (folder / "train.nbc").write_bytes(b"1")
    with cache.held("float32"):
        assert not (folder / "train.nbc").exists()
