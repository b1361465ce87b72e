"""Reading the arrays and pictures in a pickle. Nothing that it names is imported or called, not even NumPy."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from eyeline.errors import EyelineError


def read_pickle(path: Path) -> Any:
    """Return its dicts, lists and numbers, with NumPy's arrays and Pillow's pictures as arrays."""
    try:
        with path.open("rb") as file:
            return _plain(_Unpickler(file, encoding="latin-1").load())
    except OSError:
        raise
    except Exception as error:  # pickle's documentation lists no end of what damage can raise
        raise EyelineError(f"{path} cannot be read as a pickle of arrays and pictures: {error}") from error


class _Type:
    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(str(code))
        if self.dtype.kind not in "biufOU":
            raise ValueError(f"it holds an array of {code}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    def __init__(self, *_: object) -> None:
        self.value: Any = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, fortran, data = state
        self.value = _plain(data) if kind.dtype.kind == "O" else _from_bytes(data, kind, shape, "CF"[fortran])


class _Picture(_Array):
    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, mode, (width, height), _, data = state[:5]
        if mode not in ("L", "RGB", "RGBA") or len(data) != width * height * len(mode):
            raise ValueError("it holds a picture that is not grey or RGB")
        self.value = np.asarray(PIL.Image.frombytes(mode, (width, height), data).convert("RGB"))


def _from_bytes(data: bytes | str, kind: _Type, shape: tuple[int, ...], order: Any) -> Any:
    """`frombuffer` refuses object types, whose bytes would be pointers."""
    return np.frombuffer(_bytes(data) if isinstance(data, str) else data, kind.dtype).reshape(shape, order=order)


def _bytes(text: str = "", _encoding: str = "") -> bytes:
    return text.encode("latin-1")


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Fresh stand-ins each time, since a pickle can also set attributes on whatever it is handed.
        match module.partition(".")[0], name:
            case "numpy", "ndarray" | "_reconstruct":
                return lambda *_: _Array()
            case "numpy", "dtype":
                return lambda *arguments: _Type(*arguments)
            case "numpy", "scalar":
                return lambda kind, data: _from_bytes(data, kind, (), "C").item()
            case "numpy", "_frombuffer":
                return lambda *arguments: _from_bytes(*arguments)
            case "PIL", "Image" | "JpegImageFile" | "PngImageFile":
                return type(name, (_Picture,), {})
            case ("_codecs", "encode") | ("__builtin__", "bytes"):
                return lambda *arguments: _bytes(*arguments)
        raise ValueError(f"it asks for {module}.{name}")


def _plain(value: Any) -> Any:
    match value:
        case _Array():
            return value.value
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
    return value
