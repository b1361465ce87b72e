"""YAML as people type it, checked against a model, with errors that name the line."""

import re
from collections.abc import Collection
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from eyeline.errors import EyelineError
from eyeline.utils.files import check_file_size

type KeyPath = tuple[str | int, ...]
type LineNumbers = dict[KeyPath, int]
MAX_MB = 1
MAX_VALUE_COUNT = 100_000
"""A small file can hold a great many values through aliases."""
ERROR_CAUSES = {
    "extra_forbidden": "no such setting",
    "missing": "this is needed",
    "model_type": "expected lines of `key: value`",
    "dict_type": "expected names, each followed by a colon",
}


def load_yaml(
    path: Path, *, named_sections: Collection[str] = (), multiple_documents: bool = False
) -> tuple[Any, LineNumbers]:
    """Return a document as dicts, lists and strings, and the line of each value. Empty values are left out.

    Args:
        path: The file.
        named_sections: Top-level keys whose own keys are the user's names. All other keys are put in lower case.
        multiple_documents: Whether further documents may follow, as `rostopic echo` writes them. They are not read.
    """
    if not path.is_file():
        raise EyelineError(f"{path}: no such file")
    check_file_size(path, MAX_MB)
    line_numbers: LineNumbers = {(): 1}
    value_counter = count()

    def convert_node(node: yaml.Node, key_path: KeyPath) -> Any:
        line_numbers.setdefault(key_path, node.start_mark.line + 1)
        if next(value_counter) > MAX_VALUE_COUNT:
            raise EyelineError(f"{path} holds over {MAX_VALUE_COUNT} values")
        if isinstance(node, yaml.ScalarNode):
            return node.value.strip()
        _check_decimal_commas(path, node)
        if isinstance(node, yaml.SequenceNode):
            return [convert_node(item, (*key_path, index)) for index, item in enumerate(node.value)]
        has_user_names = len(key_path) == 1 and key_path[0] in named_sections
        fields = {}
        for key, value in node.value:
            name = str(key.value).strip()
            name = name if has_user_names else re.sub(r"[\s-]+", "_", name.lower())
            location = f"{path}, line {key.start_mark.line + 1}"
            if (*key_path, name) in line_numbers:
                raise EyelineError(f"{location}: {name} is given twice")
            line_numbers[*key_path, name] = key.start_mark.line + 1
            if (item := convert_node(value, (*key_path, name))) != "":
                fields[name] = item
            elif has_user_names:
                fields[name] = {}
            elif not name[:1].isalpha():  # `{position: 1, 2, 3}` has the keys 2 and 3.
                raise EyelineError(f"{location}: {name} has no key; inside braces, put a list in [ ]")
        return fields

    try:
        text = path.read_text(encoding="utf-8-sig").replace("\N{NO-BREAK SPACE}", " ").expandtabs(4)
        root = (
            next(yaml.compose_all(text, yaml.BaseLoader), None)
            if multiple_documents
            else yaml.compose(text, yaml.BaseLoader)
        )
        if root is None:
            raise EyelineError(f"{path} is empty")
        return convert_node(root, ()), line_numbers
    except UnicodeDecodeError as error:
        raise EyelineError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "flow" in (error.context or "") else error.problem_mark
        raise EyelineError(f"{path}, line {mark.line + 1 if mark else 1}: {error.problem}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise EyelineError(f"{path} cannot be read as YAML") from error


def read_document[Model: BaseModel](
    path: Path, model: type[Model], named_sections: Collection[str]
) -> tuple[Model, LineNumbers]:
    """Load a file as `load_yaml` does, and validate it."""
    document, line_numbers = load_yaml(path, named_sections=named_sections)
    try:
        return model.model_validate(document), line_numbers
    except ValidationError as error:
        issue = min(error.errors(), key=lambda issue: issue["type"] != "extra_forbidden")
        key_path = issue["loc"]
        prefixes = (key_path[:depth] for depth in range(len(key_path), -1, -1))
        line = next(line_numbers[prefix] for prefix in prefixes if prefix in line_numbers)
        cause = ERROR_CAUSES.get(issue["type"], issue["msg"].removeprefix("Value error, "))
        names = [key for key in key_path[1:] or key_path if isinstance(key, str)]
        raise EyelineError(f"{path}, line {line}: {': '.join([*names, cause])}") from error


def _check_decimal_commas(path: Path, node: yaml.Node) -> None:
    """Inside brackets and braces a comma ends a value, so YAML reads the decimal `0,15` as two values."""
    items = node.value if isinstance(node, yaml.SequenceNode) else [item for pair in node.value for item in pair]
    neighbors = [pair for pair in pairwise(items) if all(isinstance(item, yaml.ScalarNode) for item in pair)]
    adjacent = [
        (first, second)
        for first, second in neighbors
        if second.start_mark.index - first.end_mark.index == 1
        and re.search(r"(^|\s)[+-]?\d+$", first.value)
        and second.value[:1].isdigit()
    ]
    has_spaces = any(second.start_mark.index - first.end_mark.index > 1 for first, second in neighbors)
    for first, second in adjacent:
        if isinstance(node, yaml.MappingNode) or has_spaces or re.match(r"0\d", second.value):
            raise EyelineError(
                f"{path}, line {first.start_mark.line + 1}: {first.value},{second.value} is ambiguous inside brackets"
                " or braces; write a decimal point, or a space after each comma between numbers"
            )
