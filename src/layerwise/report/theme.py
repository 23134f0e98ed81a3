"""The look that all charts share, and how users' text enters them."""

import html
import re
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

INK, MUTED, GRID, PAPER = "#1d2733", "#5b6775", "#e4e8ed", "#ffffff"
HIGHLIGHT = "#ffe9a8"
# The first two, which also mean positive and negative, differ under every colour blindness.
COLOURS = (
    *("#1f6fb5", "#d2600f", "#16876b", "#a8479a", "#8c6d1f"),
    *("#3aa5d1", "#c23b4e", "#6656c4", "#6f9a22", "#66707c"),
)
BLUE, ORANGE = COLOURS[:2]
FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, Arial, sans-serif'

_AXIS = {
    "gridcolor": GRID,
    "zerolinecolor": "#c3cad3",
    "automargin": True,
    "title": {"standoff": 8, "font": {"size": 13, "color": MUTED}},
    "tickfont": {"size": 12, "color": MUTED},
}
SHARE_AXIS = {"range": [-0.02, 1.02], "tickformat": ".0%", "hoverformat": ".1%"}
TEMPLATE = {
    "layout": {
        "font": {"family": FONT, "size": 13, "color": INK},
        "colorway": COLOURS,
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "margin": {"l": 8, "r": 12, "t": 32, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "hoverlabel": {"bgcolor": PAPER, "font": {"color": INK}},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def chart(traces: Sequence[dict[str, Any]], **layout: Any) -> "Figure":
    """Return a figure in the shared look. A trace without a type is a scatter."""
    from plotly.graph_objects import Figure

    return Figure(list(traces), {"template": TEMPLATE, "height": 340, **layout})


def literal(text: object, room: int | None = None) -> str:
    """Keep a name as it is written. Plotly would read tags, $TeX$ and %{fields} in it."""
    text = str(text) if room is None else shortened(str(text), room)
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def shortened(text: str, room: int) -> str:
    """Cut the middle out, since long names often differ only at an end."""
    width = sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in text)
    if width <= room:
        return text
    kept = (room - 1) * len(text) // width
    return f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"


def named_axis(names: Sequence[str], room: int = 28) -> dict[str, Any]:
    """Name the places 0, 1, 2... Plotly's own categories would merge names that are cut alike."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [literal(name, room) for name in names],
        "tickfont": {"color": INK},
        "ticklabelstandoff": 6,
        "showgrid": False,
        "zeroline": False,
    }


def guide(x: Sequence[float], y: Sequence[float]) -> dict[str, Any]:
    """A dotted line to compare with."""
    line = {"color": MUTED, "dash": "dot", "width": 1}
    return {"x": x, "y": y, "mode": "lines", "line": line, "showlegend": False, "hoverinfo": "skip"}


def number(value: float, digits: int = 4) -> str:
    """Write significant digits with a true minus sign, no −0, and a short exponent."""
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value + 0:.{digits}g}").replace("-", "−")


def tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.2f})"
