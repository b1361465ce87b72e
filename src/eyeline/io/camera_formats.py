"""Camera files of OpenCV, ROS, Open3D and RealSense, and typed ones, each through its format's own parser."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import yaml

from eyeline.errors import EyelineError
from eyeline.io.number_parsing import DECIMAL_NUMBER
from eyeline.io.yaml_loader import load_yaml
from eyeline.utils.files import check_file_size

MAX_MB = 1
MAX_MATRIX_SIZE = 16
KEY_VALUE_PAIR = re.compile(r"\b([A-Za-z]\w*)(?:\s*[=:;,]\s*|\s+)([^\s;,=:]+(?:,\d[^\s;,]*)?)")
LENS_KEY = re.compile(
    r"dist|coef|model|fish|skew|radial|tangent|lens|focal|principal|^([kps]\d|xi|tau.?|alpha|beta)$", re.I
)
"""A key that probably changes the projection."""


def read_camera_fields(path: Path) -> Any:
    """Return the file's keys and values, with matrices as lists. Numbers may still be text."""
    if not path.is_file():
        raise EyelineError(f"{path}: no such camera file")
    check_file_size(path, MAX_MB)
    suffix = path.suffix.lower()
    try:
        text = path.read_text(encoding="utf-8-sig")
        if suffix == ".xml" or re.search(r"^%YAML|opencv-(nd-)?matrix", text, re.MULTILINE):
            return _parse_file_storage(text, suffix)
        if suffix == ".json":
            return json.loads(text, object_pairs_hook=create_unique_mapping)
        if suffix in (".yaml", ".yml"):
            return load_yaml(path, multiple_documents=True)[0]
        return _parse_plain_text(text)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise EyelineError(f"{path} cannot be read as a camera file: {' '.join(str(error).split())}") from error


def create_unique_mapping(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"{key} is given twice")
        mapping[key] = value
    return mapping


def _parse_file_storage(text: str, suffix: str) -> dict[str, Any]:
    if suffix not in (".xml", ".json"):  # OpenCV recognizes YAML only by a directive in the first line.
        text = "%YAML:1.0\n" + re.sub(r"^%YAML.*", "", text, flags=re.MULTILINE)
    storage = cv2.FileStorage()
    try:
        storage.open(text.lstrip(), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        fields = _convert_node(storage.root())
    except cv2.error as error:
        raise ValueError(
            f"it is not OpenCV's FileStorage format: {str(error).partition(' error: ')[2][:200]}"
        ) from error
    if not isinstance(fields, dict):
        raise ValueError("it has no keys")
    if "camera_matrix" not in map(str.lower, fields) or "distortion_coefficients" not in map(str.lower, fields):
        return fields
    # The lens is given in full, and calibration programs add results of their own choice beside it.
    return {
        key: value
        for key, value in fields.items()
        if LENS_KEY.search(key) or re.search("camera_matrix|width|height|size|resolution|^depth|^fps", key, re.I)
    }


def _convert_node(node: cv2.FileNode) -> Any:
    if node.isMap():
        keys = node.keys()
        if "data" in keys:  # A matrix. Its declared size is not trusted with an allocation.
            return _convert_node(node.getNode("data"))
        return create_unique_mapping((key, _convert_node(node.getNode(key))) for key in keys)
    if node.isSeq():
        return [_convert_node(node.at(index)) for index in range(min(node.size(), MAX_MATRIX_SIZE))]
    return node.real() if node.isReal() or node.isInt() else node.string()


def _parse_plain_text(text: str) -> dict[str, Any]:
    """Read `fx = 600` and so on, a row of names over a row of values, four numbers, or a 3x3 matrix."""
    lines = [
        line for raw_line in text.splitlines() if (line := raw_line.partition("#")[0].replace('"', "").strip(" \t;,"))
    ]
    rows = [_split_cells(line) for line in lines]
    first_index = next((index for index, row in enumerate(rows) if not _is_title(lines[index], row)), len(rows))
    lines = lines[first_index:]
    rows = rows[first_index:]
    if len(rows) == 2 and len(rows[0]) >= 4 and not any(map(_is_number, rows[0])) and _is_number(rows[1][0]):
        if len(rows[0]) != len(rows[1]):
            raise ValueError(f"it has {len(rows[0])} names over {len(rows[1])} values")
        return create_unique_mapping(zip(*rows, strict=True))
    if rows and _is_number(rows[0][0]):
        values = [cell for row in rows for cell in row]
        if len(values) not in (4, 9):
            raise ValueError(f"it holds {len(values)} values, where fx, fy, cx and cy, or a 3x3 matrix, are expected")
        return {"matrix": values} if len(values) == 9 else dict(zip(("fx", "fy", "cx", "cy"), values, strict=True))
    return create_unique_mapping(pair for line in lines for pair in _split_pairs(line))


def _split_cells(line: str) -> list[str]:
    """Beside semicolons, tabs or spaces between the values, a comma within a value is a decimal mark."""
    return re.split(r"\s*;\s*|,?\s+" if re.search(r"[;\s]", line) else ",", line)


def _split_pairs(line: str) -> list[tuple[str, Any]]:
    if match := re.fullmatch(r"(\w+)\s*[=:]\s*[\[(]?([-+.\d][-+.,;\deE\s]*)[\])]?", line):
        cells = _split_cells(match[2].strip())
        return [(match[1], cells if len(cells) > 2 else match[2].strip())]
    if KEY_VALUE_PAIR.sub("", line).strip(" \t;,"):
        raise ValueError(f"{line[:80]!r} is not of the form name = value")
    return KEY_VALUE_PAIR.findall(line)


def _is_title(line: str, cells: list[str]) -> bool:
    names_parameter = LENS_KEY.search(cells[0]) or re.search(
        r"(?i)\b([fc]_?[xy]|pp[xy]|width|height|fps|depth_\w+)\b|=", line
    )
    return not (names_parameter or _is_number(cells[0]))


def _is_number(text: str) -> bool:
    return bool(DECIMAL_NUMBER.fullmatch(text))
