"""Reading tables and IDX files as people really save them.

A file passes through three stages. `source` finds its bytes. A format (`delimited`, `workbook`,
`parquet`, `records`) turns them into a `Grid` of named columns, with `layout` finding the header.
`meaning` then settles how each column is spelled and applies that spelling.
"""

from layerwise.tables.reading.idx import is_idx, read_idx
from layerwise.tables.reading.meaning import GUESSED, as_kind, interpret, interpret_table
from layerwise.tables.reading.options import Expected, Reading, ReadOptions, check_conventions
from layerwise.tables.reading.table import read_file, read_table

__all__ = [
    "GUESSED",
    "Expected",
    "ReadOptions",
    "Reading",
    "as_kind",
    "check_conventions",
    "interpret",
    "interpret_table",
    "is_idx",
    "read_file",
    "read_idx",
    "read_table",
]
