"""Writing a trained network as a model folder, and reading it back."""

import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from eyeline.gaze.cues import EYE_FEATURES
from eyeline.gaze.estimator import NOISE
from eyeline.gaze.inputs import BRANCHES, FACE_FEATURES
from eyeline.geometry.skeleton import JOINTS
from eyeline.io import model_directory
from eyeline.learning.module import TEMPORAL_INPUTS
from eyeline.learning.network import UAGE
from eyeline.utils.files import write_atomically


def load_network(folder: Path) -> UAGE:
    network = UAGE(model_directory.read_config(folder))
    network.load_state_dict(load_file(folder / model_directory.WEIGHTS))
    return network


def save_network(network: UAGE, folder: Path) -> None:
    config, network = network.config, network.cpu().eval()
    weights = {
        name: (x.half() if x.is_floating_point() else x).contiguous() for name, x in network.state_dict().items()
    }
    with write_atomically(folder / model_directory.WEIGHTS) as temporary:
        temporary.write_bytes(save(weights))

    width, height = config.body_px
    crops = {"head_crop": (config.head_px, config.head_px), "body_crop": (height, width)}
    examples = {name: torch.zeros(2, *size, 3, dtype=torch.uint8) for name, size in crops.items()}
    _export(network.frame, examples, {0: "people"}, folder / model_directory.FRAME_GRAPH)

    if network.eyes is not None:
        examples = {"eye_crops": torch.zeros(1, 2, *config.eye_px[::-1], 3, dtype=torch.uint8)}
        _export(network.eyes, examples, {0: "people"}, folder / model_directory.EYES_GRAPH)
    examples = {name: torch.zeros(1, config.frames, *shape) for name, shape in temporal_shapes(network).items()}
    _export(network.temporal, examples, {0: "people", 1: "frames"}, folder / model_directory.TEMPORAL_GRAPH)
    model_directory.write_config(folder, config)


def temporal_shapes(network: UAGE) -> dict[str, tuple[int, ...]]:
    """Return the shape of each of the temporal part's inputs, for one frame."""
    images = (network.frame.head.features,), (network.frame.body.features,), network.config.body_px[::-1]
    shapes = (*images, (len(JOINTS), 3), (3,), (FACE_FEATURES,), (2, EYE_FEATURES), (len(BRANCHES),))
    return dict(zip(TEMPORAL_INPUTS, shapes, strict=True)) | {NOISE: (network.config.latent,)}


def _export(module: nn.Module, examples: dict[str, Tensor], free_axes: dict[int, str], path: Path) -> None:
    with write_atomically(path) as temporary, warnings.catch_warnings(action="ignore"):
        # The tracing exporter, as the newer one unrolls an LSTM for one length of clip.
        axes = dict.fromkeys(examples, free_axes)
        torch.onnx.export(
            module,
            tuple(examples.values()),
            temporary,
            input_names=[*examples],
            dynamic_axes=axes,
            dynamo=False,
        )
        onnx.save(_halve(onnx.load(temporary)), temporary)


def _halve(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store the weights in half precision. They are widened again on loading."""
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            name = tensor.name
            tensor.CopyFrom(
                onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor).astype(np.float16), f"{name}.half")
            )
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))
    return model
