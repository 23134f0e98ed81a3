"""Batches must add up to what the ordinary reader gives."""

import csv
import gzip
import io

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from layerwise.errors import InputError, collecting_notes
from layerwise.streaming import sizing
from layerwise.streaming.files import is_large
from layerwise.streaming.table import open_table, read_folder
from layerwise.streaming.text import _whole_rows
from layerwise.tables.reading import ReadOptions, read_file

N = 4000


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    monkeypatch.setenv("LAYERWISE_MEMORY", "100KB")


def european():
    """Only the last rows show that days come first, and that the comma is a decimal mark."""
    rows = [
        f"{1 + i % 9:02}/03/2024;{1 + i % 7},{i % 900 + 100};{i % 50:03};Café {i % 3}"
        for i in range(N)
    ]
    return "Export of March\n\nday;price;zip;shop\n" + "\n".join([*rows, "25/03/2024;0,5;007;x\n"])


def awkward():
    rows = [f'{i},"two\nlines, ""{i % 5}""",{i % 9}" disk,{i / 7:.2f}' for i in range(N)]
    rows.insert(2500, "id,text,size,amount")
    return "\r\n".join(["id,text,size,amount", *rows, "Total,,,12"]) + "\r\n"


FILES = {
    "european": lambda: european().encode("cp1252"),
    "utf-16": lambda: european().encode("utf-16"),
    "gzip": lambda: gzip.compress(european().encode("utf-8-sig")),
    "awkward": lambda: awkward().encode(),
    "headerless": lambda: "".join(
        f"{i % 13},{i / 3:.1f},a{i % 2}\n" for i in range(2 * N)
    ).encode(),
    "late fraction": lambda: ("a,b\n" + "1,NA\n22,\n" * 2 * N + "2.5,4\n").encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_cells_mean_the_same_as_when_read_whole(name, tmp_path):
    (path := tmp_path / "table.csv").write_bytes(FILES[name]())
    with collecting_notes() as notes_of_whole:
        whole = read_file(path, ReadOptions()).table
    with collecting_notes(), open_table(path, ReadOptions()) as table:
        assert len(table.parts) > 2
    with collecting_notes() as notes:
        assert_frame_equal(read_folder(path, ReadOptions(), None).table, whole)
    assert len(notes) == len(notes_of_whole), (notes, notes_of_whole)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_note_is_given_once_and_names_the_row_in_the_file(tmp_path, newline):
    rows = [f"{i / 8},{'oops' if i in (5000, 9000, 9001) else i / 4}" for i in range(3 * N)]
    (path := tmp_path / "table.csv").write_text("a,b\n" + "\n".join(rows), newline=newline)
    with collecting_notes() as notes:
        read_folder(path, ReadOptions(), None)
    assert len(notes) == 1
    assert "'oops' in data row 5001" in notes[0] and "and in later ones" in notes[0]


@pytest.mark.parametrize(("row", "fault"), [("1,2,3", "3 fields"), ('1,"2', "a quote left open")])
def test_a_bad_line_is_named_by_its_place_in_the_file(row, fault, tmp_path):
    (path := tmp_path / "table.csv").write_text("a,b\n" + "10,2.5\n" * 9000 + f"{row}\n1,2\n")
    with pytest.raises(InputError, match=f"table.csv: line 9002 has {fault}"):
        read_folder(path, ReadOptions(), None)


def test_pieces_end_where_the_csv_module_ends_a_row():
    random = np.random.default_rng(0)
    for _ in range(200):
        rows = [["".join(random.choice([*'a,"\n '], 4)) for _ in range(2)] for _ in range(5)]
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
        block = text.getvalue().encode()[: random.integers(60)]
        found = list(csv.reader(io.StringIO(block[: _whole_rows(block, ",")].decode())))
        assert found == rows[: len(found)]
        assert len(found) == 5 or block != text.getvalue().encode()


def test_a_folder_is_read_in_order_with_its_partition_columns(tmp_path):
    for number in (2, 10):
        (folder := tmp_path / f"year={number}").mkdir()
        pl.DataFrame({"x": [number / 4]}).write_parquet(folder / "part.parquet")
    (tmp_path / "_metadata.csv").write_text("not a part")
    table = read_folder(tmp_path, ReadOptions(), None).table
    assert table.to_dict(as_series=False) == {"x": [0.5, 2.5], "year": [2, 10]}
    (tmp_path / "z.csv").write_text("x\n1\n2\n")
    with pytest.raises(InputError, match=r"z\.csv: it lacks the column 'year'"):
        read_folder(tmp_path, ReadOptions(), None)


def test_size_decides_whether_to_stream(tmp_path, monkeypatch):
    pl.DataFrame({"x": range(10_000)}).write_parquet(path := tmp_path / "table.parquet")
    assert is_large(path)
    monkeypatch.setenv("LAYERWISE_MEMORY", "lots")
    with pytest.raises(InputError, match="LAYERWISE_MEMORY must be a size"):
        is_large(path)
    monkeypatch.delenv("LAYERWISE_MEMORY")
    assert not is_large(path)
    assert not sizing.fits(20_000_000 * 30)
