"""A page that teaches the method from runs made as it is written."""

import numpy as np

from layerwise.files import PathLike, check_output
from layerwise.report.page import write_page
from layerwise.settings import SEED
from layerwise.textbook import layouts, pictures
from layerwise.textbook.checks import require
from layerwise.textbook.lesson import experiments, walk


def write_lesson(path: PathLike, seed: int = 0) -> None:
    """Write the lesson as one offline HTML file. Another seed gives other weights and data."""
    require(SEED, seed=seed)
    check_output(path)
    random = np.random.RandomState(seed)
    page = layouts.render(
        "lesson.html",
        seed=seed,
        activations={name: pictures.plot_activations(name) for name in experiments.ACTIVATIONS},
        walk=walk.through_one_step(seed),
        perceptrons=experiments.perceptrons(),
        xor=experiments.xor(random),
        collapse=experiments.linear_collapse(random),
        flatness=experiments.along_one_weight(random),
        race=experiments.two_schedules(random),
    )
    write_page(page, path)
