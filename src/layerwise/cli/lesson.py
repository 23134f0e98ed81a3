"""`layerwise lesson`"""

from pathlib import Path
from typing import Annotated

import typer

from layerwise.cli.options import Seed, output_option

Page = Annotated[Path, output_option("The page to write; lesson.html by default.", "PAGE")]


def lesson(output: Page = Path("lesson.html"), seed: Seed = 0) -> None:
    """Write an interactive lesson on backpropagation, as one offline page.

    Example: layerwise lesson -o lesson.html
    """
    from layerwise.textbook.lesson import write_lesson

    write_lesson(output, seed)
    typer.echo(f"Wrote {output}. Open it in a browser.", err=True)
