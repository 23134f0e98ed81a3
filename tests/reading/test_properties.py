import csv
import io
import json
import runpy
from datetime import date
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

WORDS = ["red", "dark blue", "Lee, Ann", 'the "best"', "a;b", "Zürich", "None", "two\nlines"]
ROWS = st.lists(
    st.tuples(
        st.integers(-(10**7), 10**7),
        st.integers(-(10**9), 10**9).map(lambda cents: cents / 100),
        st.sampled_from(WORDS),
        st.dates(date(1970, 1, 1), date(2060, 1, 1)),
    ),
    min_size=1,
    max_size=8,
)


@settings(
    max_examples=150,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    rows=ROWS,
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ",")]),
    day=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from([[], [["Monthly report"], []]]),
    header=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_table_saved_another_way_is_the_same_or_called_ambiguous(
    read, rows, separator, marks, day, line_end, quoting, title, header, encoding
):
    if line_end == "\r":
        quoting = csv.QUOTE_ALL  # Otherwise the csv module leaves "\n" unquoted.
    local = str.maketrans(dict(zip(",.", marks, strict=True)))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows([*title, *[["count", "price", "word", "day"]] * header])
    for count, price, word, when in rows:
        numbers = [f"{count:,}".translate(local), f"{price:,.2f}".translate(local)]
        writer.writerow([*numbers, word, when.strftime(day)])
    table = read(text.getvalue().encode(encoding))
    assert table[:, :3].rows() == [row[:3] for row in rows]
    assert table.rows() == rows or "--date-order" in read.notes


JSON_COLUMNS = st.sampled_from(
    [
        st.integers(-(2**40), 2**40),
        st.integers(-5, 5).map(float) | st.integers(-5, 5),
        st.floats(),
        st.integers(2**52, 2**65),
        st.booleans(),
        st.sampled_from([*WORDS, "", "007", "\ud83d", "\ude00"]),
        st.dates().map(str),
        st.sampled_from([1.234, "n/a", True, [1], {"a": 1}]),
    ]
).flatmap(lambda cells: st.lists(cells | st.none(), min_size=4, max_size=4))


@settings(
    max_examples=80,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(columns=st.lists(JSON_COLUMNS, min_size=1, max_size=3))
def test_json_lines_are_read_as_one_array_of_the_same_records_is(read, columns):
    *usual, last = [dict(zip("abc", row, strict=False)) for row in zip(*columns, strict=True)]
    records = [{"id": at} | record for at, record in enumerate([*usual * 70, last])]
    from_lines, notes = read("\n".join(map(json.dumps, records))), read.notes
    from_array = read(json.dumps(records))
    assert (from_lines.schema, notes) == (from_array.schema, read.notes)
    assert from_lines.rows() == from_array.rows()


@pytest.mark.parametrize("reader", ["table", "idx"])
def test_damaged_files_are_read_or_refused(reader, tmp_path):
    attempt = runpy.run_path(str(Path(__file__).with_name("fuzz.py")))["attempt"]
    for seed in range(300):
        attempt(reader, seed, tmp_path / "fuzzed")
