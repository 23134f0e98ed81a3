import io
import warnings

import pytest
import xlsxwriter

from layerwise.errors import DataWarning
from layerwise.tables.reading import ReadOptions, read_file


class Reader:
    """Saves content, reads it back, and keeps the notes and conventions of the last reading."""

    def __init__(self, path):
        self.path = path

    def __call__(self, content, expected=None, **options):
        self.path.write_bytes(content.encode() if isinstance(content, str) else content)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("error")
            warnings.simplefilter("always", DataWarning)
            reading = read_file(self.path, ReadOptions(**options), expected)
        self.notes = "\n".join(str(warning.message) for warning in caught)
        self.conventions = reading.conventions
        return reading.table

    def column(self, cells, separator="\t", **options):
        lines = [f'{row}{separator}"{cell}"' for row, cell in enumerate(cells)]
        return self("\n".join([f"id{separator}x", *lines]), **options)["x"]


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path / "table.csv")


@pytest.fixture
def workbook():
    def save(**sheets):
        stream = io.BytesIO()
        with xlsxwriter.Workbook(stream, {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                    sheet.write_row(number, 0, row)
        return stream.getvalue()

    return save
