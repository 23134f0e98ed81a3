"""Recording a step once as a CUDA graph, so that each repeat costs one launch."""

from collections.abc import Callable
from threading import Lock

import torch

WARM_UPS = 3
_ONE_AT_A_TIME = Lock()  # PyTorch allows a process one capture at a time


def captured(step: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """Return what repeats `step`. On a GPU this runs it a few times first.

    The step must work only on tensors that outlive the result, and never read their values back.
    """
    if device.type != "cuda":
        return step
    with _ONE_AT_A_TIME, torch.cuda.device(device):
        # PyTorch's default stream for captures belongs to whichever GPU captured first.
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # cuBLAS and our constants set themselves up on first use
            for _ in range(WARM_UPS):
                step()
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            step()
    return graph.replay
