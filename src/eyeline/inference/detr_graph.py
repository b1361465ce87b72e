"""DETR's graph, assembled from its published weights so that running it needs no PyTorch."""

from functools import cache
from typing import Any

import numpy as np
import openvino as ov
import openvino.opset13 as op
from numpy.typing import NDArray
from safetensors.numpy import load_file

from eyeline.geometry.arrays import Floats
from eyeline.inference import registry
from eyeline.inference.engine import Graph, Samples, has_bf16

STRIDE_PX, WIDTH, HEADS, LAYERS = 32, 256, 8, 6
BLOCKS_PER_STAGE = (3, 4, 6, 3)
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
Node = Any


def backbone(samples: Samples) -> Graph:
    """(1, H, W, 3) bytes go in, and (1, rows, columns, 256) features come out."""
    return Graph(f"{registry.PEOPLE.sha256} backbone", lambda: _Detr().backbone(), True, samples)


def transformer(samples: Samples) -> Graph:
    """`tokens` go in, and class odds and boxes come out."""
    return Graph(f"{registry.PEOPLE.sha256} transformer", lambda: _Detr().transformer(), True, samples)


def tokens(features: NDArray[np.float32]) -> tuple[NDArray[np.float32], Floats]:
    return features.reshape(1, -1, WIDTH), position_codes(*features.shape[:2])


@cache
def position_codes(rows: int, columns: int) -> Floats:
    """Return the (1, rows * columns, 256) sine codes of the backbone's cells."""
    wavelengths = 10000 ** (np.arange(WIDTH // 4) / (WIDTH // 4))
    places = (np.mgrid[:rows, :columns].reshape(2, -1).T + 1) / (rows, columns)
    phases = 2 * np.pi * places[..., None] / wavelengths
    return np.stack([np.sin(phases), np.cos(phases)], axis=-1).reshape(1, -1, WIDTH).astype(np.float32)


class _Detr:
    def __init__(self) -> None:
        weights = load_file(registry.fetch(registry.PEOPLE))
        self._weights = {name.removeprefix("model."): array for name, array in weights.items()}

    def backbone(self) -> Any:
        picture = op.parameter([1, -1, -1, 3], np.uint8, name="picture")
        mean, std = (np.array(values, np.float32) * 255 for values in (IMAGENET_MEAN, IMAGENET_STD))
        pixels = op.transpose(op.divide(op.subtract(op.convert(picture, "f32"), mean), std), [0, 3, 1, 2])
        cells = self._pointwise(self._resnet(pixels), "input_projection")
        return ov.Model([op.transpose(cells, [0, 2, 3, 1])], [picture])

    def transformer(self) -> Any:
        cells, places = (op.parameter([1, -1, WIDTH], np.float32, name=name) for name in ("cells", "places"))
        memory = cells
        for layer in (f"encoder.layers.{index}" for index in range(LAYERS)):
            placed = op.add(memory, places)
            memory = self._feed_forward(self._attend(memory, placed, placed, memory, f"{layer}.self_attn"), layer)

        queries = self._weights["query_position_embeddings.weight"][None]
        state, keys = op.constant(np.zeros_like(queries)), op.add(memory, places)
        for layer in (f"decoder.layers.{index}" for index in range(LAYERS)):
            placed = op.add(state, queries)
            state = self._attend(state, placed, placed, state, f"{layer}.self_attn")
            state = self._attend(state, op.add(state, queries), keys, memory, f"{layer}.encoder_attn")
            state = self._feed_forward(state, layer)
        state = hidden = self._norm(state, "decoder.layernorm")
        for index in range(2):
            hidden = op.relu(self._linear(hidden, f"bbox_predictor.layers.{index}"))
        odds = op.softmax(self._linear(state, "class_labels_classifier"), -1)
        return ov.Model([odds, op.sigmoid(self._linear(hidden, "bbox_predictor.layers.2"))], [cells, places])

    def _resnet(self, x: Node) -> Node:
        root = "backbone.conv_encoder.model"
        x = op.relu(self._convolve(x, f"{root}.conv1", f"{root}.bn1", stride=2))
        x = op.max_pool(x, [2, 2], [1, 1], [1, 1], [1, 1], [3, 3]).output(0)
        for stage, blocks in enumerate(BLOCKS_PER_STAGE, start=1):
            for index in range(blocks):
                block, stride = f"{root}.layer{stage}.{index}", 2 if index == 0 and stage > 1 else 1
                y = op.relu(self._convolve(x, f"{block}.conv1", f"{block}.bn1"))
                y = op.relu(self._convolve(y, f"{block}.conv2", f"{block}.bn2", stride))
                if index == 0:
                    x = self._convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
                x = op.relu(op.add(self._convolve(y, f"{block}.conv3", f"{block}.bn3"), x))
        return x

    def _convolve(self, x: Node, kernel: str, norm: str, stride: int = 1) -> Node:
        """A convolution with its batch normalisation folded in."""
        weights = self._weights
        gain = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain
        filters = weights[f"{kernel}.weight"] * gain[:, None, None, None]
        padding = [filters.shape[-1] // 2] * 2
        return op.add(op.convolution(x, filters, [stride] * 2, padding, padding, [1, 1]), bias[None, :, None, None])

    def _pointwise(self, x: Node, name: str) -> Node:
        weights, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        filters = weights.reshape(*weights.shape[:2], 1, 1)
        return op.add(op.convolution(x, filters, [1, 1], [0, 0], [0, 0], [1, 1]), bias[None, :, None, None])

    def _linear(self, x: Node, name: str) -> Node:
        matrix = self._weights[f"{name}.weight"]
        return op.add(op.matmul(x, matrix, False, True), self._weights[f"{name}.bias"])

    def _norm(self, x: Node, name: str) -> Node:
        standard = op.mvn(x, [-1], True, 1e-5, "inside_sqrt")
        return op.add(op.multiply(standard, self._weights[f"{name}.weight"]), self._weights[f"{name}.bias"])

    def _attend(self, state: Node, query: Node, key: Node, value: Node, name: str) -> Node:
        query, key, value = (
            op.transpose(
                op.reshape(self._linear(x, f"{name}.{role}_proj"), [0, 0, HEADS, WIDTH // HEADS], True),
                [0, 2, 1, 3],
            )
            for x, role in ((query, "q"), (key, "k"), (value, "v"))
        )
        mixed = op.transpose(op.scaled_dot_product_attention(query, key, value), [0, 2, 1, 3])
        update = self._linear(op.reshape(mixed, [0, 0, WIDTH], True), f"{name}.out_proj")
        return self._norm(op.add(state, update), f"{name}_layer_norm")

    def _feed_forward(self, state: Node, layer: str) -> Node:
        layers = f"{layer}.fc1", f"{layer}.fc2"
        if has_bf16():
            update = self._linear(op.relu(self._linear(state, layers[0])), layers[1])
        else:  # with AVX2, 8 bits speed up a convolution but not a product of matrices
            column = op.transpose(op.unsqueeze(state, 2), [0, 3, 1, 2])
            column = self._pointwise(op.relu(self._pointwise(column, layers[0])), layers[1])
            update = op.squeeze(op.transpose(column, [0, 2, 3, 1]), 2)
        return self._norm(op.add(state, update), f"{layer}.final_layer_norm")
