import os

import pytest
from footage import snapshot_files
from lightning.fabric.plugins.environments.lightning import LightningEnvironment

from eyeline import EyelineError
from eyeline.learning.fitting import Hardware, select_cluster_environment
from eyeline.learning.run_directory import CHECKPOINT, remove_checkpoint, reserve_run_directory, write_run_description


def test_remove_checkpoint_keeps_every_user_file(tmp_path):
    for name in ("checkpoints/latest.ckpt", "checkpoints/model/notes.txt", "eyeline-checkpoint/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    expected_files = snapshot_files(tmp_path)

    with reserve_run_directory(tmp_path, "run"):
        write_run_description(tmp_path, "run")
        (tmp_path / CHECKPOINT).touch()
        remove_checkpoint(tmp_path)

    assert snapshot_files(tmp_path) == expected_files


def test_reserve_run_directory_refuses_user_file_with_a_models_name(tmp_path):
    (tmp_path / "weights.safetensors").write_text("the user's")
    with pytest.raises(EyelineError, match=r"weights\.safetensors exists"), reserve_run_directory(tmp_path, "run"):
        pass


@pytest.fixture
def set_slurm_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)

    def set_variables(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"SLURM_{name}", str(value))

    return set_variables


@pytest.mark.parametrize("variables", [{"NTASKS": 1}, {"NTASKS": 1, "STEP_ID": 0}, {"NTASKS": 4, "PROCID": 0}])
def test_single_slurm_process_starts_its_own_workers(set_slurm_variables, variables):
    set_slurm_variables(**variables)
    assert isinstance(select_cluster_environment(Hardware(devices=2)), LightningEnvironment)


def test_slurm_task_count_must_match_devices(set_slurm_variables):
    set_slurm_variables(NTASKS=4, STEP_ID=0)
    assert select_cluster_environment(Hardware(devices=2, nodes=2)) is None
    with pytest.raises(EyelineError, match="need 2 processes, and SLURM has started 4"):
        select_cluster_environment(Hardware(devices=2))
