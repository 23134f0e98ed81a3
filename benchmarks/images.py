"""Time `layerwise train` on IDX images beside 30 epochs of a well-tuned PyTorch network.

    python benchmarks/images.py FOLDER     # MNIST or Fashion-MNIST, gzipped, under the usual names

layerwise's time is that of the whole command. PyTorch's is that of its training loop alone.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from torch import nn

from layerwise.tables.reading import read_idx

EPOCHS, BATCH = 30, 256
NAMES = ("train-images-idx3", "train-labels-idx1", "t10k-images-idx3", "t10k-labels-idx1")


def with_layerwise(files: list[Path]) -> tuple[float, float]:
    flags = zip(("train", "--labels", "--test", "--test-labels"), map(str, files), strict=True)
    command = [str(Path(sys.executable).with_name("layerwise")), *sum(flags, ()), "--json"]
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        printed = subprocess.check_output([*command, "-o", f"{folder}/images.lw"])
    return time.perf_counter() - start, json.loads(printed)["test"]["scores"]["accuracy"]


def with_torch(files: list[Path]) -> tuple[float, float]:
    images, labels, test_images, test_labels = (torch.tensor(read_idx(file)) for file in files)
    images, test_images = (each.flatten(1) / 255 for each in (images, test_images))
    layers = [(nn.Dropout(0.2), nn.Linear(a, b), nn.ReLU()) for a, b in ((784, 512), (512, 256))]
    network = nn.Sequential(*sum(layers, ()), nn.Dropout(0.2), nn.Linear(256, 10))
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    steps = EPOCHS * -(-len(labels) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=steps)
    start = time.perf_counter()
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(labels)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images[batch]), labels[batch].long()).backward()
            optimizer.step()
            schedule.step()
    seconds = time.perf_counter() - start
    return seconds, (network.eval()(test_images).argmax(1) == test_labels).double().mean().item()


if __name__ == "__main__":
    files = [Path(sys.argv[1]) / f"{name}-ubyte.gz" for name in NAMES]
    (ours, accuracy), (theirs, their_accuracy) = with_layerwise(files), with_torch(files)
    print(
        f"layerwise {accuracy:.2%} in {ours:.1f} s; PyTorch {their_accuracy:.2%} in {theirs:.1f} s"
    )
    print(f"{theirs / ours:.2f}x")
