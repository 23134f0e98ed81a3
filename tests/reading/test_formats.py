import gzip
import io
import os
import struct
import subprocess
import sys
import threading
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import layerwise as lw
from layerwise import limits
from layerwise.errors import InputError
from layerwise.tables.reading import ReadOptions, is_idx, read_idx

WESTERN = "Stadt;Größe\nZürich;1\nGenève;2\nMálaga;3\n"
KOREAN = "자치구,합계\n종로구,1\n중구,2\n용산구,3\n"


def parquet(frame):
    stream = io.BytesIO()
    frame.write_parquet(stream)
    return stream.getvalue()


def idx(array, code):
    shape = struct.pack(f">{array.ndim}I", *array.shape)
    values = array.astype(array.dtype.newbyteorder(">")).tobytes()
    return bytes([0, 0, code, array.ndim]) + shape + values


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((WESTERN, name) for name in ("cp1252", "utf-16", "utf-16-le", "utf-8-sig")),
        *((KOREAN, name) for name in ("cp949", "utf-16")),
        ("name,n\ncafé,1\ntea,2\n", "cp1252"),
        ("T (°C),n\n1,2\n", "cp1252"),
        ("p,n\n£5,1\n£6,2\n", "cp1252"),
        ("item;price\ntea;5 €\npie;7 €\n", "cp1252"),
    ],
)
def test_encodings(read, text, encoding):
    assert read(text).equals(read(text.encode(encoding)))
    assert (f"read as {encoding}" in read.notes) == encoding.startswith("cp")


@pytest.mark.parametrize("cell", ["é", "°", "µm²", "±½", "Полу", "祷泵", "👩‍🔬✅", "§¶†‡", "ÀÉÎÕÜ"])
def test_utf8_is_never_taken_for_another_encoding(read, cell):
    assert read(f"a b\r{cell} 1\r").row(0) == (cell, 1)


def test_a_stated_encoding(read):
    assert read("город,n\nОмск,1\n".encode("cp1251"), encoding="cp1251").row(0) == ("Омск", 1)
    for encoding in ("utf-8", "nonsense"):
        with pytest.raises(InputError, match="--encoding"):
            read(WESTERN.encode("cp1252"), encoding=encoding)


def test_a_late_accent_in_another_encoding(read):
    table = read(("name,n\n" + "tea,1\n" * 500 + "café,2\n").encode("cp1252"))
    assert table.row(-1) == ("café", 2)


def test_gzip_and_standard_input_in_a_fresh_process_with_few_imports():
    script = (
        "import sys, layerwise; print(layerwise.read_table('-').rows(),"
        "{'pandas', 'sklearn', 'python_calamine', 'chardet', 'pyarrow'} & set(sys.modules))"
    )
    packed = gzip.compress(b"a,b\n1,x\n")
    done = subprocess.run([sys.executable, "-c", script], input=packed, capture_output=True)
    assert done.stdout.strip() == b"[(1, 'x')] set()"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["a,b\n1,2\n"], daemon=True).start()
    assert not is_idx(pipe)
    assert lw.read_table(pipe).rows() == [(1, 2)]


def test_a_name_is_not_a_pattern(tmp_path):
    (path := tmp_path / "sales [1].csv").write_text("a,b\n1,2\n")
    assert lw.read_table(path).rows() == [(1, 2)]


def test_workbooks(read, workbook):
    rows = [
        ["Sales"],
        [],
        ["day", "code", "n", "x", "mixed", "text", "ok"],
        [date(2024, 3, 4), "007", 1, 1 / 3, 1.234, "2,5", True],
        [date(2024, 3, 5), "12", 2, 1e-12, "n/a", "3", False],
    ]
    content = workbook(Cover=[["Hello"]], Empty=[], Data=rows, Small=[["a"], [1]])
    assert read(content).rows() == [
        (date(2024, 3, 4), "007", 1, pytest.approx(1 / 3, rel=1e-15), 1.234, 2.5, True),
        (date(2024, 3, 5), "12", 2, 1e-12, None, 3, False),
    ]
    assert "read sheet 'Data'; pass --sheet" in read.notes
    assert read(content, sheet="small").rows() == read(content, sheet="4").rows() == [(1,)]
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read(content, sheet="Dta")


def test_a_merged_cell_holds_for_each_of_its_rows(read):
    with xlsxwriter.Workbook(stream := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["region", "n"])
        sheet.merge_range("B3:B4", "north")
        sheet.write_column("C3", [1, 2])
    assert read(stream.getvalue()).rows() == [("north", 1), ("north", 2)]


def test_parquet_gives_the_types_of_a_text_file(read):
    frame = pl.DataFrame(
        {
            " n": pl.Series([1], dtype=pl.UInt8),
            "x": pl.Series([float("nan")], dtype=pl.Float32),
            "price": [Decimal("1.50")],
            "kind": pl.Series([" a"], dtype=pl.Categorical),
            "at": [datetime(2024, 3, 4, 5, tzinfo=UTC)],
            "home": [{"city": "Bern"}],
            "tags": [[1, 2]],
        }
    )
    table = read(parquet(frame))
    assert table.columns == ["n", "x", "price", "kind", "at", "home.city"]
    assert table.row(0) == (1, None, 1.5, "a", datetime(2024, 3, 4, 5), "Bern")
    assert table.dtypes[:4] == [pl.Int64, pl.Float64, pl.Float64, pl.String]
    assert "'tags'" in read.notes


@pytest.mark.parametrize("form", ["{}\n\n{}\n", "[{},\n{}]", "```json\n{}\n// more\n{}\n```"])
def test_json(read, form):
    text = form.format('{"a": 1.234, "b": {"c": "x"}}', '{"d": true, "a": 2}')
    assert read(text).to_dict(as_series=False) == {
        "a": [1.234, 2],
        "b.c": ["x", None],
        "d": [None, True],
    }


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b"\xef\xbb\xbf", "is empty"),
        (b"a,b\n", "no rows"),
        (b"a,b\n,\n", "no rows"),
        (b'{"a": 1}\n{"a": \n', "line 3 is not a JSON record"),
        (b'{"a": ' + b"[" * 100_000, "too deep"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-9], "cut short"),
        (parquet(pl.DataFrame({"a": [1]}))[:-9], "Parquet file is damaged"),
        (parquet(pl.DataFrame({"a": [1]}).clear()), "no rows"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "save it as xlsx"),
        (bytes(range(256)), "not a table"),
        (b"\0\0\x08\x01\0\0\0\x01\x07", "IDX"),
        (b"a,b\n1," + b"x" * (limits.MAX_CELL_BYTES + 1), "line 2 has a cell over"),
        (b"a,b\n" + b"1,x\n" * 500 + b"1," + b"x" * (limits.MAX_CELL_BYTES + 1), "data row 501"),
        (b"1," * limits.MAX_COLUMNS + b"1", "the limit is 100,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_are_one_line_that_names_the_file(read, content, said):
    with pytest.raises(InputError, match=said) as refusal:
        read(content)
    assert "table.csv" in str(refusal.value) and "\n" not in str(refusal.value)


def test_what_is_not_a_file(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: there is no such file"):
        lw.read_table(tmp_path / "gone.csv")
    with pytest.raises(InputError, match="cannot be read"):
        lw.read_table(tmp_path)


@pytest.mark.parametrize(
    "option", [{"decimal": ";"}, {"date_order": "dd"}, {"separator": "ab"}, {"skip_rows": -1}]
)
def test_bad_options_name_their_flag(option):
    with pytest.raises(InputError, match="--" + next(iter(option)).replace("_", "-")):
        ReadOptions(**option)


def test_limits_on_unpacked_size(read, workbook, monkeypatch):
    monkeypatch.setattr("layerwise.tables.reading.source.MAX_GZIP_BYTES", 1000)
    monkeypatch.setattr("layerwise.tables.reading.workbook.MAX_XLSX_BYTES", 1000)
    for content in (gzip.compress(b"1,2\n" * 1000), workbook(a=[[1]])):
        with pytest.raises(InputError, match=r"unpacks to .*limit"):
            read(content)


def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded(read, workbook):
    with pytest.raises(InputError, match="needs about 1 TiB"):
        read(workbook(a={0: ["a"], 1_048_575: [None] * 16_383 + [1]}))


def test_a_zip_that_is_no_workbook(read):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", "a\n1\n")
    with pytest.raises(InputError, match="unpack it"):
        read(stream.getvalue())


def test_check_memory():
    limits.check_memory(20 * 2**20, "Training")
    with pytest.raises(InputError, match=r"Training needs about 1\.5 PiB of memory, but"):
        limits.check_memory(3 * 2**49, "Training")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("code", "dtype"), [(8, "u1"), (9, "i1"), (11, "i2"), (12, "i4"), (13, "f4"), (14, "f8")]
)
def test_idx(tmp_path, pack, code, dtype):
    array = np.arange(-4, 20).reshape(2, 3, 4).astype(dtype)
    (path := tmp_path / "images").write_bytes(pack(idx(array, code)))
    assert is_idx(path)
    np.testing.assert_array_equal(read_idx(path), array, strict=True)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"a,b\n1,2\n", "not an IDX file"),
        (b"\0\0\x08\x02\0\0", "within its header"),
        (b"\0\0\x08\x01\0\0\0\0", "empty"),
        (b"\0\0\x08\x01\0\0\0\x02\x01", "1 of 2 bytes"),
        (b"\0\0\x08\x01\0\0\0\x01\x01\x02", "more than"),
        (b"\0\0\x08\x03" + b"\xff" * 12, "limit"),
    ],
)
def test_idx_refusals(tmp_path, content, said):
    (path := tmp_path / "images").write_bytes(content)
    with pytest.raises(InputError, match=said):
        read_idx(path)


def test_parquet_dates_beyond_the_calendar_are_missing(read):
    days, micros = pl.Series([0, 2**31 - 1, None]), pl.Series([0, 2**63 - 1, None])
    frame = pl.DataFrame(
        {"n": [1, 2, 3], "day": days.cast(pl.Date), "at": micros.cast(pl.Datetime)}
    )
    table = read(parquet(frame))
    assert table["day"].cast(pl.String).to_list() == ["1970-01-01", None, None]
    assert table["at"].to_list() == [datetime(1970, 1, 1), None, None]
