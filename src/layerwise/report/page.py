"""Pages that are one file and need no network.

A page's template extends `page.html`, and shows a figure with the `chart` macro of `charts.html`.
"""

import json
from typing import TYPE_CHECKING, Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from layerwise.files import PathLike, replacing
from layerwise.report import theme

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def templates(package: str = "layerwise.report") -> Environment:
    """Return the templates of a package, with the shared ones behind them. All text is escaped."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("layerwise.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"plotly_js": _plotly_js, "theme": theme}
    environment.filters |= {"number": theme.number, "plain_figure": _plain_figure}
    return environment


def write_page(page: str, path: PathLike) -> None:
    with replacing(path) as file:
        file.write(page.encode())


def _plotly_js() -> Markup:
    from plotly.offline import get_plotlyjs

    return Markup(get_plotlyjs())


def _plain_figure(figure: "Figure") -> Any:
    return json.loads(figure.to_json())
