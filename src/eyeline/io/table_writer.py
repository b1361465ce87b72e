"""Writing the table as CSV, Parquet or JSON Lines."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from eyeline.errors import EyelineError
from eyeline.io.csv_dialect import escape_formula, format_rows
from eyeline.structures.result_table import COLUMNS, ResultTable, Row, get_arrow_schema
from eyeline.utils.files import open_appender, write_atomically

STDOUT = Path("-")
SUFFIXES = (".csv", ".parquet", ".jsonl")
ROW_GROUP_SIZE = 8192
CSV_SPECIAL_CHARACTERS = frozenset(',"\r\n')


@dataclass(frozen=True)
class TableWriter:
    write_batch: Callable[[Any], None]
    """Takes an Arrow record batch with the table's schema."""

    def write_rows(self, rows: list[Row]) -> None:
        if rows:
            self.write_batch(pa.RecordBatch.from_struct_array(pa.array(rows, pa.struct(get_arrow_schema()))))


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise EyelineError(f"{path}: a table's name must end in {', '.join(SUFFIXES)}")


def get_journal_path(table: Path) -> Path:
    """Return the file that a run appends its rows to. An open Parquet file cannot be read, so it has a CSV journal."""
    return table.with_name(f"{table.name}.unfinished.csv") if table.suffix.lower() == ".parquet" else table


@contextmanager
def open_table(path: Path, *, truncate: bool = True) -> Iterator[TableWriter]:
    """Yield a writer for the format that the suffix names. CSV and JSON Lines can be appended to."""
    if path == STDOUT:
        yield TableWriter(_print_json_lines)
        return
    check_table_name(path)
    if path.suffix.lower() == ".parquet":
        with _open_parquet(path) as write_batch:
            yield TableWriter(write_batch)
        return
    is_csv = path.suffix.lower() == ".csv"
    with open_appender(path, truncate=truncate) as append_bytes:
        if is_csv and truncate:
            append_bytes(format_rows([COLUMNS]))
        yield TableWriter(lambda batch: append_bytes(_format_csv(batch) if is_csv else _format_json_lines(batch)))


def write_table(path: Path, table: ResultTable) -> None:
    """Write a whole table atomically. The columns that `ResultTable` lacks are empty."""
    schema = get_arrow_schema()
    with write_atomically(path) as temporary, open_table(temporary) as writer:
        for start in range(0, len(table), ROW_GROUP_SIZE):
            part = table[start : start + ROW_GROUP_SIZE]
            arrays = {
                name: pa.array(
                    values, schema.field(name).type, (values == "") if values.dtype == object else values != values
                )
                for name, values in part.to_columns().items()
            }
            columns = [arrays.get(field.name) or pa.nulls(len(part), field.type) for field in schema]
            writer.write_batch(pa.record_batch(columns, schema=schema))


def _format_csv(batch: Any) -> bytes:
    """Arrow quotes either every string or none, so strings are quoted only in a batch in which one needs it."""
    needs_quotes = False
    for index, (name, column) in enumerate(COLUMNS.items()):
        if column.dtype is str:
            texts = batch.column(index).to_pylist()
            escaped = {text: escape_formula(text) for text in set(texts)}
            needs_quotes |= any(not CSV_SPECIAL_CHARACTERS.isdisjoint(text) for text in escaped if text)
            if any(text != replacement for text, replacement in escaped.items()):
                batch = batch.set_column(index, name, pa.array([escaped[text] for text in texts], pa.string()))
    buffer = pa.BufferOutputStream()
    quoting_style = "needed" if needs_quotes else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, eol="\r\n", quoting_style=quoting_style)
    pyarrow.csv.write_csv(batch, buffer, options)
    return bytes(buffer.getvalue())


def _format_json_lines(batch: Any) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in batch.to_pylist()).encode()


def _print_json_lines(batch: Any) -> None:
    sys.stdout.write(_format_json_lines(batch).decode())
    sys.stdout.flush()


@contextmanager
def _open_parquet(path: Path) -> Iterator[Callable[[Any], None]]:
    import pyarrow.parquet as pq

    pending_batches: list[Any] = []
    pending_row_count = 0

    def flush_batches() -> None:
        nonlocal pending_row_count
        if pending_batches:
            writer.write_table(pa.Table.from_batches(pending_batches))
        pending_batches.clear()
        pending_row_count = 0

    def write_batch(batch: Any) -> None:
        nonlocal pending_row_count
        pending_batches.append(batch)
        pending_row_count += len(batch)
        if pending_row_count >= ROW_GROUP_SIZE:
            flush_batches()

    with path.open("wb") as file, pq.ParquetWriter(file, get_arrow_schema()) as writer:
        try:
            yield write_batch
        finally:
            flush_batches()
