"""Running an exported graph in ONNX Runtime, beside the model that it came from."""

from typing import Any

import numpy as np
import onnx
import onnxruntime

from layerwise.errors import InputError
from layerwise.export.probes import probes_for
from layerwise.export.recording import storable
from layerwise.export.signature import feeds_from, used_part
from layerwise.model import Classes, Model
from layerwise.network.parameters import Array
from layerwise.tables.encoding import Encoding

TOLERANCE = 1e-4  # in probability, or in spreads of the target
BLOCK_VALUES = 2**20


def check_agreement(model: Model, content: bytes, table: Any = None) -> float:
    """Return the largest difference, on generated rows and on `table`, or refuse the graph."""
    inputs = model.inputs
    checks = {"generated row": probes_for(model)}
    if table is not None:
        checks["your row"] = used_part(model, table)
    session, worst = _open(content), 0.0
    length = max(256, BLOCK_VALUES // inputs.n_columns)
    for called, rows in checks.items():
        for start in range(0, len(rows), length):
            differences = _differences(model, session, rows[start : start + length])
            row = int(np.argmax(differences))  # NaN counts as the largest
            if not differences[row] <= TOLERANCE:
                raise InputError(
                    f"Nothing was written: ONNX Runtime differs from predict by "
                    f"{differences[row]:.2g} on {called} {start + row + 1}, and the limit is "
                    f"{TOLERANCE:g}."
                )
            worst = max(worst, float(differences[row]))
    return worst


def _open(content: bytes) -> onnxruntime.InferenceSession:
    try:
        onnx.checker.check_model(content, full_check=True)
        return onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    except Exception as error:  # neither library's errors have a narrower base
        raise InputError(f"Nothing was written: ONNX cannot load the graph. {error}") from error


def _differences(model: Model, session: onnxruntime.InferenceSession, rows: Any) -> Array:
    """Return each row's largest difference. A wrong label counts as 1."""
    inputs, target = model.inputs, model.target
    encoded = inputs.encode(rows, notes=False) if isinstance(inputs, Encoding) else rows
    expected = model.estimates(encoded)
    *labels, found = session.run(None, feeds_from(model, rows))
    differences = np.abs(found.reshape(expected.shape) - expected)
    if isinstance(target, Classes):
        # Labels are held to the graph's own probabilities, since rounding may settle a tie.
        if target.multilabel:
            wrong = (labels[0] != target.predictions(found)).any(axis=1)
        else:
            wrong = labels[0] != storable(target.labels)[target.choices(found)]
        return np.maximum(differences.max(axis=1), wrong)
    # Far from the usual values, the precision of the numbers themselves is the limit.
    rounding = 4 * np.finfo(found.dtype).eps * np.abs(expected)
    spread = expected.std(axis=0) if target.scaling is None else target.scaling.spread
    size = np.maximum(spread, np.abs(expected - np.median(expected, axis=0))) + rounding / TOLERANCE
    return (differences / np.where(size > 0, size, 1)).max(axis=1)
