"""How a fitted estimator leaves layerwise."""

from typing import Any

from layerwise.errors import require
from layerwise.export import write_onnx
from layerwise.export.signature import feeds_for
from layerwise.files import PathLike
from layerwise.model import Model
from layerwise.network.parameters import Array


class Shipping:
    @property
    def model_(self) -> Model:
        raise NotImplementedError

    def to_onnx(self, path: PathLike, X: Any = None) -> None:
        """Write the whole model, from raw columns to predictions, as one ONNX graph.

        Nothing is written unless ONNX Runtime agrees with `predict`, on generated rows and on `X`.
        """
        write_onnx(self.model_, path, X)

    def onnx_inputs(self, X: Any) -> dict[str, Array]:
        """Return a table as the inputs of the exported graph, ready for ONNX Runtime's `run`."""
        return feeds_for(self.model_, X)

    def to_torch(self) -> Any:
        """Return a copy of the model as a `torch.nn.Module`, with its members batched.

        `module(module.encode(X))` gives (rows, classes) of probabilities or (rows, targets).
        """
        require("torch", "gpu", "to_torch")
        from layerwise.gpu.module import TorchModel

        return TorchModel(self.model_)
