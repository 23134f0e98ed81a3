from datetime import date, datetime, time

import polars as pl
import pytest

from layerwise.errors import DataWarning
from layerwise.tables.reading import Expected, interpret, interpret_table
from layerwise.tables.text import fold

MARCH = [date(2024, 3, 4), date(2024, 3, 25)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2", "+3"], [1, -2, 3]),
        (["9007199254740993", "?"], [9007199254740993, None]),
        (["1.0", "2"], [1.0, 2.0]),
        (["1e3", ".5", " 2 "], [1000.0, 0.5, 2.0]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1,234.5", "1,234"], [1234.5, 1234.0]),
        (["1.234,5", "1.234"], [1234.5, 1234.0]),
        (["1,234,567", "12,34,567", "836"], [1234567, 1234567, 836]),
        (["1\xa0234,5", "2 000"], [1234.5, 2000.0]),
        (["1'234.5", "2’000"], [1234.5, 2000.0]),
        (["12%", "0.7 %", "0.5"], [0.12, 0.007, 0.5]),
        (["$5", "-$6.50", "($1,200.00)", "$-1", "3"], [5.0, -6.5, -1200.0, -1.0, 3.0]),
        (["5,50 €", "-3 €"], [5.5, -3.0]),
        (["−5", "5-", "(5)", "１２"], [-5, -5, -5, 12]),
        (["1", "?", "NA", "-", "None", ".", "#DIV/0!", "nan", ""], [1] + [None] * 8),
        (["007", "12"], ["007", "12"]),
        (["1" * 25, "2" * 25], ["1" * 25, "2" * 25]),
        (["007.5", "012"], [7.5, 12.0]),
        (["2WD", "4WD"], ["2WD", "4WD"]),
        (["1-5", "6-10"], ["1-5", "6-10"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["1E5", "2E7", "3F1", "A22", "B17"], ["1E5", "2E7", "3F1", "A22", "B17"]),
        (
            ["None", " Basic\xa0", "basic", "NA", "?", "Na"],
            ["None", "Basic", "basic", None, None, "Na"],
        ),
        (["+", "-", "?"], ["+", "-", None]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["yes", "no"], ["yes", "no"]),
        (["2024-03-04", " 2024/3/25 "], MARCH),
        (["04/03/2024", "25/03/2024"], MARCH),
        (["3/4/24", "3/25/2024"], MARCH),
        (["04.03.2024", "05.03.2024"], [date(2024, 3, 4), date(2024, 3, 5)]),
        (["4 Mar 2024", "March 25, 2024"], MARCH),
        (["04-MAR-24", "Mon, 25 Mar 2024"], MARCH),
        (["2024년 3월 4일", "2024. 3. 25."], MARCH),
        (["2024-03", "Apr 2024"], [date(2024, 3, 1), date(2024, 4, 1)]),
        (
            ["2024-03-04T05:06:07.5", "2024-03-04"],
            [datetime(2024, 3, 4, 5, 6, 7, 500000), datetime(2024, 3, 4)],
        ),
        (["2024-03-04T05:00:00Z", "2024-03-04 07:00:00+02:00"], [datetime(2024, 3, 4, 5)] * 2),
        (
            ["3/25/2024 1:05 PM", "3/25/2024 12:05 am"],
            [datetime(2024, 3, 25, 13, 5), datetime(2024, 3, 25, 0, 5)],
        ),
        (["18.00.00", "09.30.00"], [time(18), time(9, 30)]),
        (["9:30", "21:15:05", "1:00 pm"], [time(9, 30), time(21, 15, 5), time(13)]),
    ],
)
def test_plain_spellings_are_read_without_a_word(read, cells, values):
    found = read.column(cells).to_list()
    assert (found, list(map(type, found)), read.notes) == (values, list(map(type, values)), "")


@pytest.mark.parametrize(
    ("cells", "values", "said"),
    [
        (["1", "2", "oops", "4"], [1, 2, None, 4], "'oops' in data row 3"),
        (["1", "2", "inf", "4"], [1, 2, None, 4], "'inf'"),
        (["1", "2", "3+"] * 4, ["1", "2", "3+"] * 4, "read as text"),
        (["2015년", "2016년"], [2015, 2016], "numbers of '년'"),
        (["5 kg", "7.5kg"], [5, 7.5], "numbers of 'kg'"),
        (["12%", "15"], [0.12, 15], "plain numbers"),
        (["$1", "$2", "$3", "€4"], [1, 2, 3, None], "'€4'"),
        (["EU", "NA", "AS"], ["EU", "NA", "AS"], "--missing NA"),
        (["3", "-999", "5"], [3, -999, 5], "--missing=-999"),
        (["1,234", "836"], [1234, 836], "--decimal ','"),
        (["03/04/2024", "03/05/2024"], [date(2024, 3, 4), date(2024, 3, 5)], "--date-order 'dmy'"),
        (["2024-03-04"] * 3 + ["2024-02-30"], [MARCH[0]] * 3 + [None], "not a date"),
    ],
)
def test_doubtful_cells_get_one_note_that_names_the_column(read, cells, values, said):
    assert read.column(cells).to_list() == values
    assert said in read.notes and "'x'" in read.notes and "\n" not in read.notes


def test_options_settle_what_is_ambiguous(read):
    assert read.column(["1,234"], decimal=",")[0] == 1.234
    assert read.column(["1.234"], decimal=",")[0] == 1234
    assert read.column(["03/04/2024"], date_order="dmy")[0] == date(2024, 4, 3)
    assert read.column(["24/03/04"], date_order="ymd")[0] == date(2024, 3, 4)
    assert read.notes == ""


def test_other_columns_settle_what_is_ambiguous(read):
    table = read("a;b;c;d\n1.234;2,5;03/04/2024;25/04/2024\n")
    assert table.row(0) == (1234, 2.5, date(2024, 4, 3), date(2024, 4, 25))
    assert read.notes == ""


def test_stated_marks_match_in_any_spelling(read):
    table = read("a;b;c\n-200,0;-200;n.b.\n1,5;3;x\n", missing=("-200", "N.B."))
    assert table.rows() == [(None, None, None), (1.5, 3, "x")]
    assert read.notes == ""


def test_a_column_in_memory_means_what_it_does_in_a_file():
    assert interpret(pl.Series("x", ["1,234.5", "12", None])).to_list() == [1234.5, 12, None]
    assert interpret(pl.Series(["007"]), "number").to_list() == [7]
    assert interpret(pl.Series([" 1 "]), "category").to_list() == ["1"]
    assert interpret(pl.Series(["1,234"]), "number", {"decimal": ","}).to_list() == [1.234]
    assert interpret(pl.Series([None], dtype=pl.String), "date").dtype == pl.Date
    assert interpret(pl.Series([], dtype=pl.String)).dtype == pl.String
    with pytest.warns(DataWarning, match="Column 'x' has 1 cell"):
        assert interpret(pl.Series("x", ["oops"]), "number").to_list() == [None]


def test_a_frame_in_memory_yields_conventions_for_later_rows():
    frame = pl.DataFrame({"day": ["25/03/2024", "04/03/2024"], "sign": ["+", "-"], "n": [1, 2]})
    first = interpret_table(frame)
    expected = Expected({"day": "date", "sign": "category"}, None, first.conventions)
    assert interpret_table(frame.tail(1), expected).table.rows() == [(MARCH[0], "-", 2)]


def test_fold():
    assert fold(" Cafe\u0301\xa0 AU  lait") == fold("café au LAIT") == "café au lait"
    assert fold("Ｓｔｒａßｅ ℃") == "strasse °c"


@pytest.mark.parametrize("late", ["007,2024-03-04,5", '"007",2024-03-04,5', "7,2024-03-04,05"])
def test_a_leading_zero_far_down_a_column_of_integers_is_kept(read, late):
    rows = [f"{row},2024-03-04,{row % 9}" for row in range(500)]
    table = read("\n".join(["a,day,b", *rows, late]))
    assert {table["a"][-1], table["b"][-1]} in ({"007", 5}, {7, "05"})
    assert (
        read("\n".join(["a,zip", *(f"{row},0{row}" for row in range(500))]))["a"].dtype == pl.Int64
    )


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_code_in_the_first_cell_does_not_hide_a_late_one(read, mark):
    rows = [f"0{row},{row}" for row in range(30_000)]
    assert read(mark + "\n".join([*rows, "01,007"]), header=False).row(-1) == ("01", "007")
