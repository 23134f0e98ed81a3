"""`layerwise lesson`"""

from pathlib import Path
from typing import Annotated

import typer


def lesson(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="PAGE", help="The page to write.")
    ] = Path("lesson.html"),
    seed: Annotated[
        int, typer.Option(metavar="N", help="Another seed gives other weights and data.")
    ] = 0,
) -> None:
    """Write an interactive lesson on backpropagation, as one offline page.

    Example: layerwise lesson -o lesson.html
    """
    from layerwise.textbook.lesson import write_lesson

    write_lesson(output, seed)
    typer.echo(f"Wrote {output}. Open it in a browser.", err=True)
