import json
from datetime import date

import polars as pl
import pytest

from layerwise.errors import InputError
from layerwise.tables.reading import Expected

TRAINING = (
    "code;price;label;day;region;member\n"
    "007;1.234,5;yes;25/03/2024;EU;true\n"
    "1;-200;no;04/03/2024;NA;false\n"
)
KINDS = {
    "code": "category",
    "price": "number",
    "label": "category",
    "day": "date",
    "region": "category",
    "member": "boolean",
}
ROW = {"code": "1", "price": 1234, "day": date(2024, 3, 4), "region": "NA", "member": True}


@pytest.fixture
def expected(read):
    read(TRAINING, missing=("-200",))
    return Expected(KINDS, "label", json.loads(json.dumps(read.conventions)))


@pytest.mark.parametrize(
    "text",
    [
        "code;price;day;region;member\n1;1.234;04/03/2024;NA;true\n",
        " CODE ;Price;DAY;Region;member\n1;1.234;04/03/2024;NA;WAHR\n",
        "member;region;day;price;code;extra\n1;NA;04/03/2024;1.234;1;x\n",
        "Next month\n\ncode;price;day;region;member\n1;1234;45355;NA;yes\n",
        'code,price,day,region,member\n1,"1,234.00",2024-03-04,NA,TRUE\n',
        "1;1.234;04/03/2024;NA;true\n",
        "1;1.234;no;04/03/2024;NA;true\n",
        "1;1.234;;20240304;NA;true;\n",
        '{"code": 1, "price": 1234, "day": "4 Mar 2024", "region": "NA", "member": true}\n',
    ],
)
def test_one_row_is_read_to_the_values_of_training(read, expected, text):
    assert read(text, expected).select(list(ROW)).to_dicts() == [ROW]
    assert "ambiguous" not in read.notes


def test_typed_formats_give_the_kinds_of_training(read, expected, workbook, tmp_path):
    typed = ROW | {"code": 1.0, "member": 1}
    assert read(workbook(a=[list(typed), list(typed.values())]), expected).to_dicts() == [ROW]
    pl.DataFrame([typed]).write_parquet(tmp_path / "row")
    assert read((tmp_path / "row").read_bytes(), expected).to_dicts() == [ROW]


def test_the_file_outranks_memory_and_another_locale_is_pointed_out(read, expected):
    table = read("price;day\n1.234;03/04/2024\n0.5;03/25/2024\n", expected)
    assert (table.row(0), read.notes) == ((1.234, date(2024, 3, 4)), "")
    assert read("price,day\n1.234,03/04/2024\n", expected)["price"][0] == 1.234
    assert "--date-order" in read.notes


def test_a_stated_code_is_remembered(read, expected):
    assert read("price;code\n-200,0;007\n", expected).row(0) == (None, "007")


def test_rows_stay_in_place(read, expected):
    table = read("code;price\na;oops\n?;?\nb;2\nc;3\nTotal;5\n\n", expected)
    assert table["code"].to_list() == ["a", None, "b", "c", "Total"]
    assert table["price"].to_list() == [None, None, 2, 3, 5]
    assert "'oops' in data row 1" in read.notes and "was kept" in read.notes
    assert read("a;;;;\nb;2;;EU;true\nc;3;;EU;true\n", expected).height == 3


def test_a_model_trained_without_a_header(read):
    expected = Expected(dict.fromkeys("0123", "number"), "1")
    assert read("0,1,1\n", expected).to_dicts() == [{"0": 0, "2": 1, "3": 1}]
    assert read("3,0,2,1\n", expected).row(0) == (3, 0, 2, 1)
    assert read("0,1,2,3\n5,6,7,9\n", expected).rows() == [(5, 6, 7, 9)]
    assert read("0,2,3\n5,7,9\n", expected, header=True).columns == ["0", "2", "3"]
    with pytest.raises(InputError, match="2 columns where the model expects 3, or 4"):
        read("5,6\n", expected)


def test_text_alone_without_a_header(read):
    expected = Expected({"size": "category", "colour": "category", "y": "category"}, "y")
    assert read("big,red\n", expected).to_dicts() == [{"size": "big", "colour": "red"}]


def test_a_header_with_other_names_is_not_taken_for_data(read):
    expected = Expected({"a": "number", "b": "number", "y": "number"}, "y")
    assert read("p,q\n1,2\n", expected).columns == ["p", "q"]
    with pytest.raises(InputError, match="no rows"):
        read("a,b\n", expected)


def test_a_change_of_unit_is_pointed_out(read):
    read("share,y\n12%,1\n")
    expected = Expected({"share": "number", "y": "number"}, "y", read.conventions)
    assert (read("share\n15%\n", expected).item(), read.notes) == (0.15, "")
    read("share\n15\n", expected)
    assert "'share' is plain numbers, but in training was in '%'" in read.notes
