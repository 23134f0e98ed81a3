"""Feed the readers damaged files. Anything but a table, an array or a one-line refusal fails.

python tests/reading/fuzz.py table|idx SECONDS [FIRST_SEED]

The file in hand stays on disk, so that it survives a crash or a hang.
"""

import faulthandler
import gzip
import io
import itertools
import random
import struct
import sys
import tempfile
import time
import warnings
import zipfile
from datetime import date, datetime
from functools import cache
from pathlib import Path

import polars as pl
import xlsxwriter

from layerwise.errors import DataWarning, InputError
from layerwise.tables.reading import Expected, ReadOptions, is_idx, read_file, read_idx

MEMORY_CAP = 4 * 2**30
HANG_SECONDS = 20
FRAME = pl.DataFrame(
    {
        "n": [1, -200, 30, None] * 2,
        "x": [1.5, 1234.125, None, 0.0] * 2,
        "word": ["é", "a, b", "007", "NA"] * 2,
        "day": [date(2024, 3, 4), date(1999, 12, 31)] * 4,
        "ok": [True, False] * 4,
    }
)
KINDS = ["number", "category", "boolean", "date", "time", "ignored"]
PIECES = [
    *(bytes([byte]) for byte in b'\0\xff\r\n\t ",;|.-%$(){}[]#:/0'),
    *(b"\n\n", b"1e999", b"9" * 30, b"\xff" * 4, b"\xff\xff\xff\x7f", b"NaN", b"Total", b"sep="),
    *(b"1,234", b"03/04/25", b"25:61", b"12:30 PM", b"+02:00", b"Feb", b"\\ud800", b"\xc2\xa0"),
]
OPTIONS = {
    "encoding": ["utf-8", "utf-16", "latin-1"],
    "sheet": ["1", "x"],
    "separator": [",", " ", "§"],
    "header": [True, False],
    "skip_rows": [0, 1, 50],
    "decimal": [".", ","],
    "date_order": ["dmy", "mdy", "ymd"],
    "missing": [("-200", "é")],
}


@cache
def samples(reader):
    if reader == "idx":
        header = struct.pack(">3I", 2, 3, 2)
        widths = {8: 1, 11: 2, 14: 8}
        return [bytes([0, 0, code, 3]) + header + bytes(12 * widths[code]) for code in widths]
    parquet, sheet = io.BytesIO(), io.BytesIO()
    FRAME.write_parquet(parquet, compression="uncompressed")
    with xlsxwriter.Workbook(sheet, {"default_date_format": "yyyy-mm-dd"}) as book:
        book.set_properties({"created": datetime(2024, 1, 1)})
        page = book.add_worksheet()
        for number, row in enumerate([FRAME.columns, *FRAME.rows()]):
            page.write_row(number, 0, row)
    texts = [
        FRAME.write_csv(),
        FRAME.head(1).write_csv(),
        pl.concat([FRAME] * 30).write_csv(),
        FRAME.write_csv(separator=" ", include_header=False, null_value="?"),
        "Title\n\n" + FRAME.write_csv(separator=";", decimal_comma=True, date_format="%d/%m/%y"),
        'a,b,c\n"$1,200",12%,18.00.00\n($3),5%,09.30.00\n',
        FRAME.write_ndjson(),
    ]
    encoded = [text.encode() for text in texts]
    return [*encoded, texts[0].encode("utf-16"), parquet.getvalue(), sheet.getvalue()]


def damage(content, rng):
    data = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        at, source = rng.randint(0, len(data)), rng.randint(0, len(data))
        piece = rng.choice([rng.choice(PIECES), rng.randbytes(1), data[source : source + 20], b""])
        data[at : at + rng.choice([0, len(piece), len(piece), 5])] = piece
    return bytes(data[: rng.randint(0, len(data))] if rng.random() < 0.1 else data)


def damage_within(content, rng):
    """Damage one part of a workbook and zip it again, to get past the checksums."""
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        part = rng.choice(["sheet1", "sheet1", "sharedStrings", "styles", "workbook"]) + ".xml"
        for name in old.namelist():
            data = old.read(name)
            new.writestr(name, damage(data, rng) if name.endswith(part) else data)
    return out.getvalue()


def attempt(reader, seed, path):
    rng = random.Random(seed)
    content = rng.choice(samples(reader))
    zipped = content.startswith(b"PK") and rng.random() < 0.8
    content = (damage_within if zipped else damage)(content, rng)
    if rng.random() < 0.1:
        content = gzip.compress(content, mtime=0)
        content = damage(content, rng) if rng.random() < 0.5 else content
    path.write_bytes(content)
    options = {name: rng.choice(values) for name, values in OPTIONS.items() if rng.random() < 0.08}
    kinds = {name: rng.choice(KINDS) for name in FRAME.columns}
    expected = Expected(kinds, "x") if rng.random() < 0.4 else None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)
            if reader == "idx":
                is_idx(path)
                assert read_idx(path).size
            else:
                assert read_file(path, ReadOptions(**options), expected).table.height
    except InputError as error:
        assert path.name in str(error) and "\n" not in str(error), error


def main(reader, seconds, first_seed="0", attempt=attempt):
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    faulthandler.enable()
    path = Path(tempfile.mkdtemp()) / "fuzzed"
    print(f"The file in hand is {path}", flush=True)
    deadline, failures = time.monotonic() + float(seconds), 0
    for seed in itertools.count(int(first_seed)):
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        try:
            attempt(reader, seed, path)
        except (Exception, pl.exceptions.PanicException) as error:
            failures += 1
            print(f"Seed {seed}: {error!r:.200}", flush=True)
        if time.monotonic() > deadline:
            break
    print(f"{seed + 1 - int(first_seed):,} files, {failures} failures")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
