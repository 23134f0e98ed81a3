"""A whole model as one ONNX graph of standard operators."""

from typing import Any

from layerwise.errors import require
from layerwise.files import PathLike, check_output, replacing
from layerwise.model import Model


def write_onnx(model: Model, path: PathLike, table: Any = None) -> float:
    """Write the graph if ONNX Runtime agrees with the model, and return the largest difference.

    They are compared on generated rows, and on `table` too if it is given.
    """
    for module in ("onnx", "onnxruntime"):
        require(module, "onnx", "Exporting to ONNX")
    from layerwise.export.checking import check_agreement
    from layerwise.export.recording import record

    check_output(path)
    content = record(model).SerializeToString()
    difference = check_agreement(model, content, table)
    with replacing(path) as file:
        file.write(content)
    return difference
