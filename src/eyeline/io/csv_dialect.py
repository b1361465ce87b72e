"""The one reader for CSV files that people type or spreadsheets save, and the writer for small CSV files."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Flags, Floats, Indices, Texts
from eyeline.io.number_parsing import THOUSANDS_PATTERN, DecimalMark, parse_number
from eyeline.utils.files import write_atomically

DELIMITERS = (";", "\t", ",", "|")
MAX_TITLE_LINES = 100
MAX_LINE_LENGTH = 100_000
MISSING_VALUES = ("NA", "NaN", "nan", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None")
"""How R, pandas, Polars, spreadsheets and databases write an empty cell."""
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class CsvLine:
    """One of a file's first lines, split by one candidate delimiter."""

    number: int
    start_offset: int
    end_offset: int
    delimiter: str
    cells: list[str]


@dataclass(frozen=True, eq=False)
class CsvFile:
    """The rows of a CSV file that are not empty, as trimmed Arrow string arrays by column name."""

    path: Path
    delimiter: str
    columns: dict[str, Any]
    line_numbers: Indices

    def __len__(self) -> int:
        return len(self.line_numbers)

    def select_rows(self, mask: Flags) -> CsvFile:
        if mask.all():
            return self
        columns = {name: column.filter(mask) for name, column in self.columns.items()}
        return CsvFile(self.path, self.delimiter, columns, self.line_numbers[mask])

    def clear_cells(self, names: Iterable[str], mask: Flags) -> CsvFile:
        cleared = {name: pc.if_else(mask, "", self.columns[name]) for name in names}
        return CsvFile(self.path, self.delimiter, self.columns | cleared, self.line_numbers)

    def create_error(self, row_index: int, cause: str) -> EyelineError:
        return EyelineError(f"{self.path}, line {self.line_numbers[row_index]}: {cause}")

    def match_cells(self, name: str, pattern: str) -> Flags:
        """Return which cells of a column match a regular expression in full."""
        return np.asarray(pc.match_substring_regex(self.columns[name], f"^(?:{pattern})$"))

    def find_empty_cells(self, name: str) -> Flags:
        return np.asarray(pc.is_in(self.columns[name], pa.array(["", *MISSING_VALUES])))

    def get_texts(self, name: str, missing_values: Collection[str] = MISSING_VALUES) -> Texts:
        """Return a column's text, which is empty for `missing_values` and for a column that the file lacks."""
        if name not in self.columns:
            return np.full(len(self), "", object)
        encoded = self.columns[name].dictionary_encode()
        texts = ["" if text in missing_values else unescape_formula(text) for text in encoded.dictionary.to_pylist()]
        return np.array(texts, object)[np.asarray(encoded.indices)]

    def detect_decimal_mark(self, names: Iterable[str]) -> DecimalMark:
        """Return the mark that these columns use where it cannot be a thousands separator.

        Without such a cell, semicolons between the cells imply decimal commas.
        """
        columns = [self.columns[name] for name in names if name in self.columns]

        def is_used(mark: str) -> bool:
            marked = (column.filter(pc.match_substring(column, mark)) for column in columns)
            return any(pc.match_substring_regex(cells, f"^{THOUSANDS_PATTERN}$").false_count for cells in marked)

        if is_used("."):
            return None if is_used(",") else "."
        has_point = any(pc.match_substring(column, ".").true_count for column in columns)
        return "," if is_used(",") or (self.delimiter == ";" and not has_point) else None

    def parse_numbers(self, name: str, decimal_mark: DecimalMark) -> Floats:
        """Return a column's numbers, with NaN for empty cells and for a column that the file lacks."""
        if name not in self.columns:
            return np.full(len(self), np.nan)
        cells = pc.if_else(self.find_empty_cells(name), "nan", self.columns[name])
        try:
            # Arrow parses a column without irregular cells 50 times as fast as `parse_number`, with the same result.
            if decimal_mark == ",":
                numbers = pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".").cast(pa.float64())
            else:
                numbers = cells.cast(pa.float64())
            if not pc.is_inf(numbers).true_count:
                return np.array(numbers)
        except pa.ArrowInvalid:
            pass
        return self.parse_cells(name, lambda text: parse_number(text, decimal_mark))

    def parse_cells(self, name: str, parse: Callable[[str], float]) -> Floats:
        """Apply `parse` to each cell that is not empty, and add the line and the column to its ValueError."""
        numbers = np.full(len(self), np.nan)
        for row_index, text in enumerate(self.get_texts(name)):
            try:
                numbers[row_index] = parse(text) if text else np.nan
            except ValueError as error:
                raise self.create_error(row_index, f"{name}: {error}") from None
        return numbers


def read_csv(path: Path, required: Collection[str], optional: Collection[str] = ()) -> CsvFile:
    """Read columns by name, from below the first line that names all `required` columns."""
    missing = list(required)
    for line in split_first_lines(path):
        names = [normalize_column_name(cell) for cell in line.cells]
        missing = min(missing, [name for name in required if name not in names], key=len)
        if not missing:
            return read_rows(path, line, [name if name in {*required, *optional} else "" for name in names])
    raise EyelineError(f"{path} lacks the {'columns' if missing[1:] else 'column'} {', '.join(missing)}")


def split_first_lines(path: Path) -> Iterator[CsvLine]:
    """Yield each of the first lines that is not empty, once for each delimiter."""
    offset = 0
    try:
        with path.open(encoding="utf-8", newline="") as file:
            for number, text in enumerate(islice(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), MAX_TITLE_LINES), 1):
                if len(text) == MAX_LINE_LENGTH:
                    raise EyelineError(f"{path} has a line of over {MAX_LINE_LENGTH} characters, so it is not a table")
                start_offset = offset + (3 if text.startswith("\N{BYTE ORDER MARK}") else 0)
                offset += len(text.encode())
                for delimiter in DELIMITERS:
                    (cells,) = csv.reader(
                        [text.lstrip("\N{BYTE ORDER MARK}")], delimiter=delimiter, skipinitialspace=True
                    )
                    if any(map(str.strip, cells)):
                        yield CsvLine(number, start_offset, offset, delimiter, [cell.strip() for cell in cells])
    except UnicodeDecodeError as error:
        raise EyelineError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error


def read_rows(path: Path, first_line: CsvLine, names: Sequence[str], *, has_header: bool = True) -> CsvFile:
    """Read the rows from `first_line` on. Empty rows and repetitions of the header are skipped.

    Args:
        path: The file.
        first_line: The header or, without one, the first row.
        names: One name for each column. A column with an empty name is not read.
        has_header: Whether `first_line` is a header.
    """
    selected = {name: index for index, name in enumerate(names) if name}
    if duplicates := [name for name in selected if names.count(name) > 1]:
        raise EyelineError(f"{path}, line {first_line.number}: two columns give {duplicates[0]}")
    table, line_numbers = _tokenize_rows(path, first_line, len(names), list(selected.values()))
    columns = {name: _trim_cells(column) for name, column in zip(selected, table.columns, strict=True)}
    is_empty = np.logical_and.reduce([np.asarray(pc.equal(column, "")) for column in columns.values()])
    is_header = np.zeros(len(table), bool)
    if has_header:
        matches = [np.asarray(pc.equal(columns[name], first_line.cells[index])) for name, index in selected.items()]
        is_header = np.logical_and.reduce(matches)
    return CsvFile(path, first_line.delimiter, columns, line_numbers).select_rows(~(is_empty | is_header))


def normalize_column_name(cell: str) -> str:
    """Turn `Start (s)` into `start_s`. R writes that name as `Start..s.`."""
    return re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")


def escape_formula(value: object) -> object:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_PREFIXES) else value


def unescape_formula(text: str) -> str:
    return text[1:] if text[:1] == "'" and text[1:].startswith(FORMULA_PREFIXES) else text


def format_rows(rows: Iterable[Iterable[object]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(escape_formula, row) for row in rows)
    return buffer.getvalue().encode()


def write_rows(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with write_atomically(path) as temporary:
        temporary.write_bytes(format_rows(rows))


def _tokenize_rows(path: Path, first_line: CsvLine, width: int, indices: list[int]) -> tuple[Any, Indices]:
    """Return the columns at `indices` as an Arrow table of strings, and each row's line number."""
    schema = pa.schema([(str(index), pa.string()) for index in range(width)])
    ragged_texts: dict[int, str] = {}

    def collect_ragged_row(row: Any) -> str:
        ragged_texts[first_line.number + row.number - 1] = row.text
        return "skip"

    batches = []
    has_open_quote = []
    try:
        with path.open("rb") as file:
            file.seek(-1, io.SEEK_END)
            ends_in_newline = file.read() in b"\r\n"
            file.seek(first_line.start_offset)
            # Arrow finds no row in a single line that lacks its terminator.
            is_one_line = not ends_in_newline and path.stat().st_size == first_line.end_offset
            for batch in pyarrow.csv.open_csv(
                io.BytesIO(file.read() + b"\n") if is_one_line else file,
                pyarrow.csv.ReadOptions(column_names=schema.names, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=first_line.delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=collect_ragged_row,
                ),
                pyarrow.csv.ConvertOptions(column_types=schema),
            ):
                batches.append(batch.select(indices))
                has_open_quote.append(_find_open_quotes(batch, first_line.delimiter))
    except pa.ArrowInvalid as error:
        cause = "it is not UTF-8 text; save it as CSV UTF-8" if "UTF8" in str(error) else str(error)[:200]
        raise EyelineError(f"{path} cannot be read as CSV: {cause}") from error
    all_numbers = first_line.number + np.arange(sum(map(len, batches)) + len(ragged_texts))
    line_numbers = all_numbers[~np.isin(all_numbers, list(ragged_texts))]
    if ragged_texts:
        rows = [
            _split_ragged_row(f"{path}, line {number}", text, first_line.delimiter, width)
            for number, text in ragged_texts.items()
        ]
        batch = pa.record_batch(list(zip(*rows, strict=True)), schema=schema)
        batches.append(batch.select(indices))
        has_open_quote.append(_find_open_quotes(batch, first_line.delimiter))
        line_numbers = np.append(line_numbers, list(ragged_texts))
    if (open_lines := line_numbers[np.concatenate(has_open_quote)]).size:
        raise EyelineError(f'{path}, line {open_lines.min()}: a " is not closed, so the next rows are part of its cell')
    order = np.argsort(line_numbers, kind="stable")
    table = pa.Table.from_batches(batches)
    return (table.take(order) if ragged_texts else table), line_numbers[order]


def _split_ragged_row(location: str, text: str, delimiter: str, width: int) -> list[str]:
    """Arrow rejects a row with fewer or more cells than the header. Missing cells are empty."""
    try:
        cells = next(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error as error:
        raise EyelineError(f'{location}: {error}; is a " not closed?') from error
    if any(map(str.strip, cells[width:])):
        raise EyelineError(
            f"{location}: it has more than {width} cells; is there a decimal comma or a stray {delimiter!r}?"
        )
    return (cells + [""] * width)[:width]


def _find_open_quotes(batch: Any, delimiter: str) -> Flags:
    """Find rows with a cell that holds a line break followed by what looks like a whole row."""
    escaped = re.escape(delimiter)
    pattern = rf"[\r\n]([^\r\n{escaped}]*{escaped}){{{min(batch.num_columns - 1, 3)}}}"
    mask = np.zeros(len(batch), bool)
    for column in batch.columns:
        content = column.buffers()[2].to_pybytes()
        if b"\n" in content or b"\r" in content:
            mask |= np.asarray(pc.match_substring_regex(column, pattern))
    return mask


def _trim_cells(column: Any) -> Any:
    """Arrow keeps the quotes of a cell that starts with a space."""
    cells = column.combine_chunks()
    if pc.starts_with(cells, ' "').true_count:
        cells = pc.replace_substring_regex(cells, r'^ "(.*)"\s*$', r"\1")
    return pc.utf8_trim_whitespace(cells)
