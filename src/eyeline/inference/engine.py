"""Compiling a model with OpenVINO, keeping the result for the next run, and running it."""

import hashlib
import os
import platform
import re
import threading
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from eyeline.errors import EyelineError
from eyeline.inference import registry
from eyeline.utils.concurrency import count_usable_cores
from eyeline.utils.files import compute_sha256, write_atomically

Samples = Callable[[], Iterable[Sequence[NDArray[Any]]]]
Outputs = Sequence[str] | slice
CACHE_VERSION = 5
"""Raise it with any change to how graphs are built or quantised."""
MAX_COMPILED_COUNT = 60
COMPILED_FILE_NAME = re.compile(r"eyeline-[0-9a-f]{32}")


@dataclass(frozen=True)
class Graph:
    """A model, of which nothing is read while its compiled form is at hand."""

    identity: str
    build: Callable[[], Any] = field(compare=False)
    survives_bf16: bool = False
    samples: Samples | None = field(default=None, compare=False)
    """Inputs by which to quantise it, if it survives that."""
    has_static_shapes: bool = False

    @classmethod
    def of(
        cls, path: Path, outputs: Outputs = slice(None), survives_bf16: bool = False, samples: Samples | None = None
    ) -> Graph:
        """Choosing `outputs` cuts off the parts and the inputs that only the others need."""

        def build() -> Any:
            try:
                model = _core().read_model(path)
            except RuntimeError as error:
                raise EyelineError(f"{path} is not a model that OpenVINO can read") from error
            kept = model.outputs[outputs] if isinstance(outputs, slice) else map(model.output, outputs)
            part = ov.Model([each.node for each in kept], model.get_parameters()).clone()
            for unused in [each for each in part.get_parameters() if not each.output(0).get_target_inputs()]:
                part.remove_parameter(unused)
            return part

        return cls(f"{compute_sha256(path)} {outputs} {bool(samples)}", build, survives_bf16, samples)

    @classmethod
    def pretrained(cls, model: registry.Pretrained, outputs: Outputs = slice(None), black: float = 0) -> Graph:
        """One of MediaPipe's, which wants colours from `black` to 1, made to take bytes.

        Its file is fetched and checked only if it has to be compiled.
        """

        def build() -> Any:
            from eyeline.inference.quantization import keep_ends_exact

            whole = cls.of(registry.fetch(model), outputs).build()
            steps = ov.preprocess.PrePostProcessor(whole if get_cpu_precision() == "f32" else keep_ends_exact(whole))
            steps.input().tensor().set_element_type(ov.Type.u8)
            steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255 / (1 - black)).mean(-black)
            return steps.build()

        return cls(f"{model.sha256} {outputs} from {black}", build, survives_bf16=True, has_static_shapes=True)


class Network:
    """A compiled model. It serves one call at a time; the compiled code is shared between loads."""

    def __init__(self, compiled: Any) -> None:
        self._request, self._busy = compiled.create_infer_request(), threading.Lock()
        # Compiling gives an input the names of the steps that it folds away, too.
        self.input_names = [port.node.friendly_name for port in compiled.inputs]

    def __call__(self, *inputs: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        with self._busy:
            return self._request.infer(inputs, share_inputs=True).to_tuple()


@dataclass(frozen=True)
class Engine:
    device: str = "CPU"
    threads: int = 0
    """For each model; 0 is every core."""

    def load(self, graph: Graph) -> Network:
        return Network(_compiled(graph, self.device.upper(), self.threads or count_usable_cores())[0])

    @property
    def single(self) -> Engine:
        """For small models, which lose more by sharing out their work than they gain."""
        return Engine(self.device, 1)

    @property
    def half(self) -> Engine:
        """For models that run beside another stage."""
        return Engine(self.device, max((self.threads or count_usable_cores()) // 2, 1))


@cache
def _core() -> Any:
    return ov.Core()


def has_bf16() -> bool:
    """OpenVINO's answer ignores the variable by which its kernels are held to an older instruction set."""
    held_back = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper() in ("AVX2", "AVX512_CORE")
    return "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES") and not held_back


def is_arm() -> bool:
    return platform.machine().lower().startswith(("arm", "aarch"))


def get_cpu_precision() -> str:
    """Return the precision for the graphs that tolerate 16 bits. On ARM, f16 is OpenVINO's own default."""
    if is_arm():
        return "f16" if "FP16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "f32"
    return "bf16" if has_bf16() else "f32"


@cache
def _compiled(graph: Graph, device: str, threads: int) -> tuple[Any, NDArray[Any]]:
    core = _core()
    if device != "CPU" and device not in {
        *core.available_devices,
        *(each.split(".")[0] for each in core.available_devices),
    }:
        raise EyelineError(f"OpenVINO has no device {device} here, only {', '.join(core.available_devices)}")
    precision = get_cpu_precision() if device == "CPU" else "f16"
    settings: dict[str, Any] = {"INFERENCE_PRECISION_HINT": precision if graph.survives_bf16 else "f32"}
    if device.startswith("NPU") and not (graph.survives_bf16 and graph.has_static_shapes):  # It supports no others.
        return _compiled(graph, "CPU", threads)
    machine = [core.get_property(device, name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    key = hashlib.sha256(
        repr([CACHE_VERSION, ov.__version__, graph.identity, machine, has_bf16(), settings]).encode()
    ).hexdigest()
    path = registry.get_cache_directory() / "compiled" / f"eyeline-{key[:32]}"
    settings |= {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False} if device == "CPU" else {}
    if (blob := _read(path)) is None:
        blob = np.frombuffer(bytearray(_compile(graph, device, settings)), np.uint8)
        with suppress(OSError):  # a cache that cannot be written costs only time
            _write(path, blob)
    # The model goes on using this memory, so it is kept with it.
    return core.import_model(ov.Tensor(blob, shared_memory=True), device, settings), blob


def _compile(graph: Graph, device: str, settings: dict[str, Any]) -> bytes:
    model = graph.build()
    if graph.samples and not (device == "CPU" and is_arm()):  # ARM simulates 8 bits in floats, which is slower.
        from eyeline.inference.quantization import quantise

        # Without VNNI, which every processor with bf16 has, sums of full 8-bit products overflow.
        quantise(model, graph.samples(), _core(), weight_levels=127 if has_bf16() else 63)
    return bytes(_core().compile_model(model, device, settings).export_model().getvalue())


def _read(path: Path) -> NDArray[Any] | None:
    """Return None for a file that is missing or damaged."""
    with suppress(OSError):
        stored = np.fromfile(path, np.uint8)
        if stored[-4:].tobytes() == _check_sum(stored[:-4]):
            return stored[:-4]
    return None


def _write(path: Path, blob: NDArray[Any]) -> None:
    with write_atomically(path) as temporary:
        temporary.write_bytes(blob.tobytes() + _check_sum(blob))
    own_files = [file for file in path.parent.iterdir() if COMPILED_FILE_NAME.fullmatch(file.name)]
    for old in sorted(own_files, key=os.path.getatime)[:-MAX_COMPILED_COUNT]:
        old.unlink()


def _check_sum(blob: NDArray[Any]) -> bytes:
    return zlib.crc32(blob.data).to_bytes(4)
