"""Finding the device that the user named."""

import re
from typing import Any

from layerwise.errors import InputError, require

ON_CPU = "Leave the device out to train on the CPU."


def find_device(name: str) -> Any:
    """Return the `torch.device` for "cuda", "cuda:N" or "torch:cpu", or say why there is none."""
    parts = re.fullmatch(r"cuda(?::([0-9]{1,9}))?|torch:cpu", name)
    if parts is None:
        raise InputError(
            f"There is no device {name!r}. Choose from 'cpu', 'cuda', 'cuda:N' and 'torch:cpu'."
        )
    torch = require("torch", "gpu", f"The device {name!r}")
    if name == "torch:cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        built = torch.backends.cuda.is_built()
        reason = "finds no GPU" if built else "was built without CUDA"
        raise InputError(f"Cannot use {name!r}: PyTorch {torch.__version__} {reason}. {ON_CPU}")
    index = torch.cuda.current_device() if parts[1] is None else int(parts[1])
    if index >= (count := torch.cuda.device_count()):
        raise InputError(f"Cannot use {name!r}: there are {count} GPU(s), numbered from 0.")
    return torch.device("cuda", index)
