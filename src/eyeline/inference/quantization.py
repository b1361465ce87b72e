"""Turning a network's heavy layers to 8 bits. NNCF does this too, but takes 13 s over DETR and brings telemetry."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import openvino as ov
import openvino.opset13 as op
from numpy.typing import NDArray
from openvino.passes import ConstantFolding, Manager

Inputs = Sequence[NDArray[Any]]
LEAST_MATRIX = 500_000
"""Smaller matrices, such as attention's, gain little and lose much."""
CLIPPED_SHARE, HEADROOM = 2e-5, 1.1


def quantise(model: Any, samples: Iterable[Inputs], core: Any, weight_levels: int) -> None:
    """Change the model in place. The samples tell how large each layer's inputs get."""
    for node in model.get_ops():
        if node.get_type_name() == "Identity":  # how ONNX shares equal weights
            node.output(0).replace(node.input_value(0))
    passes = Manager()
    passes.register_pass(ConstantFolding())
    passes.run_passes(model)
    layers = list(filter(_is_heavy, model.get_ordered_ops()))
    feeds = list(dict.fromkeys(layer.input_value(0) for layer in layers))
    # Pooling keeps 8 bits, so it is given them too.
    feeds += [each.node.input_value(0) for each in feeds if each.node.get_type_name() == "MaxPool"]
    for feed, (low, high) in zip(feeds, _ranges(model, feeds, samples, core), strict=True):
        low, high = (0, high) if low >= 0 else (-max(-low, high) * 128 / 127, max(-low, high))
        # A shortcut round a matrix is left whole; one round a convolution is quicker in 8 bits.
        readers = [
            port for port in feed.get_target_inputs() if len(feed.partial_shape) == 4 or _is_heavy(port.get_node())
        ]
        rounded = op.fake_quantize(feed, *np.array([low, high, low, high], np.float32), 256)
        for port in readers:
            port.replace_source_output(rounded.output(0))
    for layer in layers:
        weights = layer.input_value(1).node.data.astype(np.float32)
        step = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True).clip(1e-12) / weight_levels
        whole = op.convert(op.constant((weights / step).round().astype(np.int8)), "f32")
        layer.input(1).replace_source_output(op.multiply(whole, step).output(0))
    model.validate_nodes_and_infer_types()


def keep_ends_exact(model: Any) -> Any:
    """Write each convolution that gives one row of landmarks as a sum of products, which OpenVINO leaves in f32.

    In bf16 a coordinate of 200 px is rounded to a whole pixel. The layers before it change less than noise does.
    """
    for node in model.get_ops():
        if node.get_type_name() == "Convolution" and list(node.output(0).shape)[2:] == [1, 1]:
            features, weights = node.input_values()
            channels = weights.shape[0]
            products = op.multiply(op.reshape(features, [1, -1], False), op.reshape(weights, [channels, -1], False))
            node.output(0).replace(op.reshape(op.reduce_sum(products, 1), [1, channels, 1, 1], False).output(0))
    return model


def _is_heavy(node: Any) -> bool:
    kind = node.get_type_name()
    if kind not in ("Convolution", "MatMul") or node.input_value(1).node.get_type_name() != "Constant":
        return False
    return bool(
        kind == "Convolution"
        or (node.get_attributes()["transpose_b"] and node.input_value(1).node.data.size >= LEAST_MATRIX)
    )


def _ranges(model: Any, feeds: list[Any], samples: Iterable[Inputs], core: Any) -> NDArray[Any]:
    probe = core.compile_model(
        ov.Model(feeds, model.get_parameters()).clone(), "CPU", {"INFERENCE_PRECISION_HINT": "f32"}
    )
    ends = [
        [
            np.quantile(values.ravel()[::3], (CLIPPED_SHARE, 1 - CLIPPED_SHARE))
            for values in probe(list(each)).to_tuple()
        ]
        for each in samples
    ]
    return HEADROOM * np.column_stack([np.min(ends, axis=0)[:, 0], np.max(ends, axis=0)[:, 1]])
