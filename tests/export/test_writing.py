import csv
import io
import warnings
from datetime import UTC, date, datetime, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest

from layerwise import DataWarning, InputError
from layerwise.tables import spreadsheet
from layerwise.tables.writing import write_batches, write_table

RISKY = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1+1", "-x"]
HARMLESS = ["+", "-", "--", "-3", "-1.5e-3", "A+", "a=b", "007", "{=1+1}", "<r><t>x</t></r>"]
HARMLESS += ["https://example.org", 'a,"b"\nc', "한글"]
TABLE = pl.DataFrame({"=name": RISKY + HARMLESS, "number": -3})


def cells_of(path):
    return list(openpyxl.load_workbook(path).active.iter_rows())


def test_csv_escapes_formulas_and_says_so(tmp_path):
    with pytest.warns(DataWarning, match=f"{len(RISKY) + 1} cell"):
        write_batches(TABLE.iter_slices(4), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "number"]
    assert rows == [[text, "-3"] for text in ["'" + text for text in RISKY] + HARMLESS]


def test_harmless_text_gives_no_note(tmp_path):
    with warnings.catch_warnings(action="error"):
        write_table(pl.DataFrame({"a": [*HARMLESS, None]}), tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["a"].to_list() == [*HARMLESS, None]


def test_piped_output_and_parquet_are_exact(tmp_path, capsysbinary):
    write_batches(TABLE.iter_slices(4), None)
    assert pl.read_csv(io.BytesIO(capsysbinary.readouterr().out)).equals(TABLE)
    write_batches(TABLE.iter_slices(4), tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(TABLE)


def test_xlsx_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    write_batches(TABLE.iter_slices(4), tmp_path / "out.xlsx")
    text, numbers = zip(*cells_of(tmp_path / "out.xlsx"), strict=True)
    assert [cell.value for cell in text] == ["=name", *RISKY, *HARMLESS]
    assert {(cell.data_type, cell.hyperlink) for cell in text} == {("s", None)}
    assert {(cell.data_type, cell.value) for cell in numbers[1:]} == {("n", -3)}


def test_xlsx_loses_nothing_that_a_spreadsheet_cannot_hold(tmp_path):
    moment = datetime(2024, 5, 6, 7, 8, 9)
    given_and_found = [
        (2**60 + 1, str(2**60 + 1)),
        (float("inf"), "inf"),
        (float("nan"), None),
        (True, True),
        (moment, moment),
        (date(1850, 1, 2), "1850-01-02"),
        (moment.replace(tzinfo=UTC), "2024-05-06 07:08:09+00:00"),
        (timedelta(hours=2), "PT2H"),
        ([1, 2], "[1, 2]"),
    ]
    table = pl.DataFrame({str(at): [given] for at, (given, _) in enumerate(given_and_found)})
    write_table(table, tmp_path / "out.xlsx")
    assert [c.value for c in cells_of(tmp_path / "out.xlsx")[1]] == [f for _, f in given_and_found]


@pytest.mark.parametrize("seed", range(3))
def test_random_text_is_never_a_formula(seed, tmp_path):
    random = np.random.default_rng(seed)
    texts = ["".join(random.choice(list("=+-@ 1A(,\"'<>&é"), 5)) for _ in range(200)]
    write_table(pl.DataFrame({"a": texts}), tmp_path / "out.xlsx")
    found = [(cell.value, cell.data_type) for (cell,) in cells_of(tmp_path / "out.xlsx")[1:]]
    assert found == [(text, "s") for text in texts]


def test_too_many_rows_for_a_sheet_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(spreadsheet, "MOST_ROWS", 10)
    with pytest.raises(InputError, match="at most 9 rows"):
        write_batches(TABLE.iter_slices(4), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_a_failure_midway_leaves_the_earlier_file(name, tmp_path):
    def frames():
        yield TABLE
        raise InputError("a bad row")

    (path := tmp_path / name).write_text("earlier")
    with pytest.raises(InputError, match="a bad row"):
        write_batches(frames(), path)
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]
