"""One formula, as plain text, as LaTeX or as HTML."""

import html
import re
from collections.abc import Callable, Mapping

_SYMBOL = r"\w(?:[_^]\{[^}]*\})*"
_TOKEN = re.compile(
    rf"(?P<slope>∂{_SYMBOL}/∂{_SYMBOL})"
    r"|_\{(?P<lowered>[^}]*)\}"
    r"|\^\{(?P<raised>[^}]*)\}"
    r"|(?P<scientific>[\d.]+e−?\d+)"
    r"|(?P<function>[a-z](?:_?[a-z]\d*)+)"
    r"|(?P<letter>[a-zA-Zŷα-ω])"
    r"|(?P<other>.)"
)
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_RAISED = str.maketrans("0123456789()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾")
_COMMANDS = {
    "α": r"\alpha ",
    "β": r"\beta ",
    "γ": r"\gamma ",
    "η": r"\eta ",
    "θ": r"\theta ",
    "ŷ": r"\hat{y}",
    "Δ": r"\Delta ",
    "Σ": r"\sum",
    "∂": r"\partial ",
    "−": "-",
    "×": r"\times",
    "·": r"\cdot",
    "…": r"\cdots",
    "½": r"\tfrac{1}{2}",
    "²": "^{2}",
    "′": "'",
}


def _typeset(formula: str, rules: Mapping[str, Callable[[str], str]]) -> str:
    def convert(token: re.Match[str]) -> str:
        kind = str(token.lastgroup)
        return rules[kind](token[kind]) if kind in rules else token[0]

    return _TOKEN.sub(convert, formula)


def to_text(formula: str) -> str:
    """Digits are lowered. Letters are not, because few terminals' fonts have them."""
    return _typeset(
        formula,
        {
            "slope": lambda slope: "/".join(map(to_text, slope.split("/"))),
            "lowered": lambda index: f"_{index}" if index.isalpha() else index.translate(_LOWERED),
            "raised": lambda index: index.translate(_RAISED),
        },
    )


def to_latex(formula: str) -> str:
    def command(character: str) -> str:
        return _COMMANDS.get(character, character)

    def scientific(written: str) -> str:
        return r"{} \cdot 10^{{{}}}".format(*written.replace("−", "-").split("e"))

    latex = _typeset(
        formula,
        {
            "slope": lambda slope: r"\frac{{{}}}{{{}}}".format(*map(to_latex, slope.split("/"))),
            "scientific": scientific,
            "function": lambda name: r"\operatorname{{{}}}".format(name.replace("_", r"\_")),
            "letter": command,
            "other": command,
        },
    )
    return re.sub(r" +(?=[ _^}]|$)", "", latex)


def to_html(formula: str) -> str:
    """The classes are styled by `templates/working.css`."""

    def fraction(slope: str) -> str:
        upper, lower = map(to_html, slope.split("/"))
        return f'<span class="fraction"><span>{upper}</span><span>{lower}</span></span>'

    return _typeset(
        formula,
        {
            "slope": fraction,
            "lowered": lambda index: f"<sub>{''.join(map(to_html, index))}</sub>",
            "raised": lambda index: f"<sup>{html.escape(index)}</sup>",
            "letter": lambda letter: f"<i>{letter}</i>",
            "other": html.escape,
        },
    )
