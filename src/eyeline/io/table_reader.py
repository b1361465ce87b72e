"""Reading the table back, also after R, pandas or a spreadsheet has saved it."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.json

from eyeline.errors import EyelineError
from eyeline.io import csv_dialect
from eyeline.io.checkpoint import get_checkpoint_path, read_resume_command
from eyeline.io.number_parsing import THOUSANDS_PATTERN
from eyeline.io.sidecar import Sidecar, read_sidecar
from eyeline.io.table_validation import RawTable, split_recordings, validate_rows
from eyeline.io.table_writer import check_table_name, get_journal_path
from eyeline.structures.result_table import ANALYSIS_COLUMNS, COLUMNS, FIELD_COLUMNS, ResultTable, get_arrow_schema

KEY_COLUMNS = ("frame", "track")
REQUIRED_COLUMNS = (*KEY_COLUMNS, *FIELD_COLUMNS["origin"], *FIELD_COLUMNS["gaze"], "gaze_cone_deg")


@dataclass(frozen=True)
class StoredTable:
    recordings: dict[str, ResultTable]
    """By name, each in order of frame and track. The name is empty if it is unknown."""
    sidecar: Sidecar | None
    is_complete: bool


def read_table(path: Path, *, allow_incomplete: bool = False) -> StoredTable:
    """Read and validate a table with its sidecar.

    Raises:
        EyelineError: A row is invalid, or the run that wrote the table did not finish and `allow_incomplete` is False.
    """
    final_path = path.with_name(path.name.removesuffix(".unfinished.csv"))
    final_path = final_path if get_journal_path(final_path) == path else path
    sidecar = read_sidecar(final_path)
    has_checkpoint = get_checkpoint_path(final_path).exists()
    rows_path = get_journal_path(path) if get_journal_path(path).exists() and sidecar and not sidecar.complete else path
    is_complete = not has_checkpoint and (sidecar is None or sidecar.complete)
    if not is_complete and not allow_incomplete and rows_path.exists():
        command = read_resume_command(final_path) if has_checkpoint else None
        advice = f"resume it with: {command}" if command else "it cannot be resumed, so track again with --overwrite"
        raise EyelineError(
            f"{path} is unfinished, as its run was stopped or is still going. Add --allow-incomplete to take it as it"
            f" is; otherwise {advice}"
        )
    raw_table = read_columns(rows_path, ANALYSIS_COLUMNS, REQUIRED_COLUMNS)
    return StoredTable(split_recordings(raw_table, sidecar), sidecar, is_complete)


def read_columns(path: Path, names: Collection[str], required: Collection[str]) -> RawTable:
    """Read those of the columns `names` that the file has, with each row validated and duplicates removed."""
    check_table_name(path)
    if not path.is_file():
        raise EyelineError(f"{path}: no such table")
    read = {".csv": _read_csv, ".parquet": _read_parquet, ".jsonl": _read_json_lines}[path.suffix.lower()]
    try:
        return validate_rows(
            read(path, list(dict.fromkeys(["source", *KEY_COLUMNS, *names])), [*KEY_COLUMNS, *required])
        )
    except UnicodeDecodeError as error:
        raise EyelineError(f"{path} is not UTF-8 text") from error
    except (pa.ArrowException, ValueError, RecursionError) as error:
        if isinstance(error, MemoryError):
            raise
        raise EyelineError(f"{path} cannot be read as a table: {str(error)[:200]}") from error


def iterate_batches(path: Path) -> Iterator[Any]:
    """Yield the Arrow record batches of a journal that `open_table` wrote, in constant memory and unvalidated."""
    schema = get_arrow_schema()
    with path.open("rb") as file:
        if path.suffix.lower() == ".jsonl":
            options = pyarrow.json.ParseOptions(explicit_schema=schema)
            yield from pyarrow.json.open_json(file, parse_options=options) if path.stat().st_size else ()
            return
        for batch in pyarrow.csv.open_csv(
            file,
            pyarrow.csv.ReadOptions(use_threads=False),
            pyarrow.csv.ParseOptions(newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True),
        ):
            columns = [
                pa.array([text and csv_dialect.unescape_formula(text) for text in array.to_pylist()], pa.string())
                if array.type == pa.string()
                else array
                for array in batch.columns
            ]
            yield pa.record_batch(columns, schema=schema)


def _read_csv(path: Path, names: list[str], required: list[str]) -> RawTable:
    file = csv_dialect.read_csv(path, dict.fromkeys(required), names)
    number_names = [name for name in file.columns if COLUMNS[name].dtype is not str]
    # A note or a total has no frame and no track, or is text in one of these two cells.
    is_empty = {name: file.find_empty_cells(name) for name in number_names}
    has_key = np.logical_or.reduce([file.match_cells(name, r"[\d.,]+") for name in KEY_COLUMNS])
    has_values = ~np.logical_and.reduce([is_empty[name] for name in number_names if name not in KEY_COLUMNS])
    file = file.select_rows(has_key | (has_values & ~is_empty["frame"] & ~is_empty["track"]))
    for name in KEY_COLUMNS:
        is_marked = file.match_cells(name, THOUSANDS_PATTERN)
        if is_marked.any() and file.match_cells(name, r"\d+").any():
            text = file.get_texts(name)[row_index := int(is_marked.argmax())]
            raise file.create_error(row_index, f"{name}: {text!r} is ambiguous; write it without a separator")
    decimal_mark = file.detect_decimal_mark(number_names)
    columns: dict[str, Any] = {name: file.parse_numbers(name, decimal_mark) for name in number_names}
    # Somebody may be called NA. That is evident where missing numbers are empty cells, and none of them is NA.
    markers = {
        text
        for name in number_names
        for text in file.columns[name].filter(np.isnan(columns[name])).unique().to_pylist()
    }
    missing_values = ("NaN", "nan", "<NA>") if markers == {""} else csv_dialect.MISSING_VALUES
    columns |= {name: file.get_texts(name, missing_values) for name in file.columns if name not in columns}
    return RawTable(path, columns, file.line_numbers, "line")


def _read_parquet(path: Path, names: list[str], required: list[str]) -> RawTable:
    import pyarrow.parquet as pq

    with path.open("rb") as file:
        parquet_file = pq.ParquetFile(file)
        _check_columns(path, parquet_file.schema_arrow.names, required)
        return _convert_arrow_table(path, parquet_file.read(names))


def _read_json_lines(path: Path, names: list[str], required: list[str]) -> RawTable:
    with path.open(encoding="utf-8-sig") as text_file:
        first_line = next(filter(str.strip, iter(lambda: text_file.readline(csv_dialect.MAX_LINE_LENGTH), "")), None)
    schema = pa.schema({name: pa.string() if COLUMNS[name].dtype is str else pa.float64() for name in names})
    if first_line is None:
        return _convert_arrow_table(path, schema.empty_table())
    if not first_line.lstrip().startswith("{"):
        raise ValueError("each line must be one JSON object")
    _check_columns(path, json.loads(first_line), required)
    options = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    with path.open("rb") as file:
        return _convert_arrow_table(
            path, pyarrow.json.read_json(file, pyarrow.json.ReadOptions(use_threads=False), options)
        )


def _check_columns(path: Path, present: Collection[str], required: Collection[str]) -> None:
    if missing := [name for name in required if name not in present]:
        raise EyelineError(f"{path} lacks the column {missing[0]}")


def _convert_arrow_table(path: Path, table: Any) -> RawTable:
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if COLUMNS[name].dtype is not str:
            columns[name] = column.cast(pa.float64()).to_numpy()
            continue
        # pandas stores a text column that is empty throughout as floats.
        encoded = column.cast(pa.string()).fill_null("").combine_chunks().dictionary_encode()
        texts = ["" if text == "nan" else text for text in encoded.dictionary.to_pylist()]
        columns[name] = np.array(texts, object)[np.asarray(encoded.indices)]
    return RawTable(path, columns, np.arange(1, len(table) + 1), "row")
