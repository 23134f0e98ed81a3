"""The stages of a trace, laid out for a terminal, a LaTeX document or a web page."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from layerwise.textbook.typesetting import to_html, to_latex, to_text
from layerwise.textbook.working import Stage, Table

LATEX_WIDTH = 72  # characters of numbers that fit the line of an article


def _wrapped(formula: str, width: int) -> list[str]:
    """Break a long formula before a +, a / or an =, so that terms stay whole."""
    first, *terms = re.split(r" (?=[+/=] )", formula)
    lines = [first]
    for term in terms:
        if lines == [first] or len(lines[-1]) + len(term) < width:
            lines[-1] += f" {term}"
        else:
            lines.append(term)
    return lines


def as_text(stages: Sequence[Stage], width: int) -> str:
    return "\n\n".join("\n".join(_text_lines(stage, width)) for stage in stages)


def _text_lines(stage: Stage, width: int) -> Iterator[str]:
    yield stage.title
    general = [("  ", formula) for formula in (stage.chain_rule, stage.formula) if formula]
    for indent, formula in general + [("    ", line) for line in stage.lines]:
        first, *rest = _wrapped(to_text(formula), width - 2 * len(indent))
        yield from [indent + first, *(2 * indent + piece for piece in rest)]
    for symbol, cells in stage.tables:
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        start = f"  {to_text(symbol)} = "
        for row in cells:
            numbers = "  ".join(map(str.rjust, row, widths))
            yield start + (f"[ {numbers} ]" if len(cells) * len(row) > 1 else numbers)
            start = " " * len(start)


def as_latex(stages: Sequence[Stage]) -> str:
    blocks = []
    for stage in stages:
        formulas = filter(None, (stage.chain_rule, stage.formula))
        rows = [to_latex(formula).replace("=", "&=", 1) for formula in formulas]
        rows += [*map(_latex_line, stage.lines), *map(_latex_table, stage.tables)]
        body = " \\\\\n".join(rows)
        blocks.append(f"\\paragraph{{{stage.title}}}\n\\begin{{align*}}\n{body}\n\\end{{align*}}")
    return "\n\n".join(blocks)


def _latex_line(line: str) -> str:
    pieces = map(to_latex, _wrapped(line, LATEX_WIDTH))
    joined = " \\\\\n&\\qquad ".join(pieces)
    return joined.replace("=", "&=", 1) if "=" in line else f"&{joined}"


def _latex_table(table: Table) -> str:
    body = r" \\ ".join(" & ".join(map(to_latex, row)) for row in table.cells)
    if (n_columns := len(table.cells[0])) * len(table.cells) > 1:
        body = rf"\left[\begin{{array}}{{{'r' * n_columns}}} {body} \end{{array}}\right]"
    return f"{to_latex(table.symbol)} &= {body}"


def as_html(stages: Sequence[Stage]) -> str:
    return render("trace.html", stages=stages)


def render(template: str, **context: Any) -> str:
    """Fill one of this package's templates, in which the filter `math` typesets a formula."""
    from markupsafe import Markup

    from layerwise.report.page import templates

    environment = templates("layerwise.textbook")
    environment.filters["math"] = lambda formula: Markup(
        f'<span class="math">{to_html(str(formula))}</span>'
    )
    return environment.get_template(template).render(context)
