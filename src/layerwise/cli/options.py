"""Arguments and options that several commands share, so that they are named alike."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from layerwise.errors import InputError

if TYPE_CHECKING:
    from layerwise.tables.reading import ReadOptions
    from layerwise.workflow.problems import Choices


def option(help: str, metavar: str | None = None, *names: str) -> Any:
    return Option(*names, help=help, metavar=metavar, show_default=False)


def flag(help: str, name: str) -> Any:
    return Option(name, help=help)


def output_option(help: str, metavar: str = "FILE") -> Any:
    return option(help, metavar, "--output", "-o")


Data = Annotated[
    Path, Argument(metavar="DATA", help="A table, IDX images, or - for standard input.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
Labels = Annotated[Path | None, option("The labels of IDX images.", "FILE")]
Targets = Annotated[
    list[str] | None, option("The column to predict; repeat for several.", "COLUMN", "--target")
]
AsJson = Annotated[bool, flag("Print one JSON object.", "--json")]
Seed = Annotated[
    int, Option(metavar="N", min=0, max=2**32 - 1, help="The same seed gives the same result.")
]
Jobs = Annotated[int | None, option("Threads; by default, all that are allowed.", "N")]
Threshold = Annotated[
    str | None,
    option(
        "When to predict the rarer of two classes: a probability, f1, recall=0.9 or precision=0.8.",
        "GOAL",
    ),
]


def goal_from(threshold: str | None) -> float | str | None:
    try:
        return None if threshold is None else float(threshold)
    except ValueError:
        return threshold


@dataclass
class Reading:
    encoding: Annotated[str | None, option("The text's encoding, such as cp1251.", "NAME")] = None
    sheet: Annotated[str | None, option("A workbook's sheet, by name or number.", "NAME")] = None
    separator: Annotated[str | None, option("One character, tab or space.", "TEXT")] = None
    header: Annotated[bool | None, option("Whether there is one row of names.")] = None
    skip_rows: Annotated[int | None, option("Rows above the table.", "N")] = None
    decimal: Annotated[str | None, option("The decimal mark, . or ,", "MARK")] = None
    date_order: Annotated[str | None, option("dmy, mdy or ymd.", "ORDER")] = None
    missing: Annotated[
        list[str] | None, option("A code for missing, as in --missing=-200.", "CODE")
    ] = None

    def options(self) -> "ReadOptions":
        from layerwise.tables.reading import ReadOptions

        return ReadOptions(**vars(self))


@dataclass
class Learning:
    target: Targets = None
    labels: Labels = None
    task: Annotated[
        str | None, option("classification or regression, if the guess is wrong.", "TASK")
    ] = None
    ignore: Annotated[list[str] | None, option("A column to leave out.", "COLUMN")] = None
    kind: Annotated[
        list[str] | None, option("Read a column as a number, category or date.", "COLUMN=KIND")
    ] = None
    weights: Annotated[str | None, option("A column of row weights.", "COLUMN")] = None
    balanced: Annotated[bool, flag("Weigh all classes alike.", "--balanced")] = False
    group_by: Annotated[str | None, option("Hold out whole groups of rows.", "COLUMN")] = None
    order_by: Annotated[str | None, option("Hold out the latest rows.", "COLUMN")] = None
    validation: Annotated[Path | None, option("Your own validation rows.", "DATA")] = None

    def choices(self) -> "Choices":
        from layerwise.workflow.problems import Choices

        if unclear := [text for text in self.kind or () if "=" not in text]:
            raise InputError(f"--kind takes COLUMN=KIND, such as zip=category, not {unclear[0]!r}.")
        kinds = dict(text.rsplit("=", 1) for text in self.kind or ())
        kinds |= dict.fromkeys(self.ignore or (), "ignored")
        return Choices(
            self.target or (),
            self.labels,
            self.task,
            kinds,
            self.weights,
            self.group_by,
            self.order_by,
            self.validation,
            "balanced" if self.balanced else None,
        )


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show each dataclass parameter to Typer as the options that are its fields."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        n: p.annotation for n, p in own.items() if dataclasses.is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def regrouped(**given: Any) -> None:
        built = {
            name: groups[name](**{key: given.pop(key) for key in fields[name]}) for name in groups
        }
        command(**given, **built)

    flat = [p for name in own for p in (fields[name].values() if name in groups else [own[name]])]
    regrouped.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    regrouped.__annotations__ = {p.name: p.annotation for p in flat}
    return regrouped
