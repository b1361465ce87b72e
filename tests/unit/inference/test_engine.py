import platform
from unittest.mock import Mock

import pytest

from eyeline.inference import engine


@pytest.fixture
def core(tmp_path, monkeypatch):
    core = Mock(available_devices=["CPU", "NPU"])
    core.get_property.return_value = ["FP32", "FP16"]
    core.compile_model.return_value.export_model.return_value.getvalue.return_value = b"compiled"
    monkeypatch.setattr(engine, "_core", lambda: core)
    monkeypatch.setenv("EYELINE_MODELS", str(tmp_path))
    return core


@pytest.mark.parametrize(("has_static_shapes", "expected_device"), [(True, "NPU"), (False, "CPU")])
def test_npu_gets_only_graphs_with_static_shapes(core, has_static_shapes, expected_device):
    graph = engine.Graph("npu test", Mock(), survives_bf16=True, has_static_shapes=has_static_shapes)

    engine._compiled(graph, "NPU", 1)

    assert core.compile_model.call_args.args[1] == expected_device


def test_arm_compiles_f16_without_quantization(core, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    get_samples = Mock()

    engine._compiled(engine.Graph("arm test", Mock(), survives_bf16=True, samples=get_samples), "CPU", 1)

    assert core.compile_model.call_args.args[2]["INFERENCE_PRECISION_HINT"] == "f16"
    get_samples.assert_not_called()


def test_cache_eviction_removes_only_compiled_models(core, tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "MAX_COMPILED_COUNT", 1)
    (user_file := tmp_path / "compiled/notes.txt").parent.mkdir()
    user_file.touch()

    for identity in ("first eviction test", "second eviction test"):
        engine._compiled(engine.Graph(identity, Mock()), "CPU", 1)

    assert user_file.exists() and len(list(user_file.parent.iterdir())) == 2
