"""The optimisation loop that training and adaptation share: checkpoints, curves and several processes."""

import logging
import math
import os
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import lightning
import torch
from lightning.fabric.plugins.environments.cluster_environment import ClusterEnvironment
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import TensorBoardLogger
from torch.utils.data import DataLoader

from eyeline.errors import EyelineError
from eyeline.learning.batches import Batch, Batches
from eyeline.learning.module import GazeTraining
from eyeline.learning.run_directory import CHECKPOINT, write_run_description
from eyeline.utils.concurrency import count_usable_cores

STEPS_PER_CHECKPOINT = 250
VALIDATION_BATCHES = 12
EXPECTED_WARNINGS = ".*(in eval mode at the start|Checkpoint directory .* exists|LeafSpec|many workers|Grad strides)"
"""Lightning's remarks on what is meant: frozen layers, resuming, and few loaders."""


@dataclass(frozen=True)
class Hardware:
    workers: int = 1
    """Processes that prepare batches, for each one that trains."""
    devices: int = 1
    """On each machine: GPUs if there are any, and otherwise processes."""
    nodes: int = 1


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def get_start_method(worker_count: int) -> str | None:
    """Python's default on Linux would import PyTorch again, and copy all the data, for each loader process."""
    return "fork" if worker_count and sys.platform == "linux" else None


def select_cluster_environment(hardware: Hardware) -> ClusterEnvironment | None:
    """Return the environment that starts `devices * nodes` processes, or None to let Lightning detect a launcher.

    Under SLURM, Lightning takes the job's tasks for the processes, and would train on one in a job of one task.

    Raises:
        EyelineError: `srun` has started another number of tasks, or too few machines.
    """
    if TorchElasticEnvironment.detect():
        return None
    process_count = hardware.devices * hardware.nodes
    is_slurm_job = "SLURM_NTASKS" in os.environ
    is_job_step = "SLURM_STEP_ID" in os.environ or os.environ.get("SLURM_PROCID", "0") != "0"
    task_count = int(os.environ.get("SLURM_NTASKS", 1)) if is_job_step else 1
    if task_count == 1 and hardware.nodes == 1:
        return LightningEnvironment()
    if is_slurm_job and task_count != process_count:
        raise EyelineError(
            f"--devices {hardware.devices} and --nodes {hardware.nodes} need {process_count} processes, and SLURM has"
            f" started {task_count}; use srun --nodes {hardware.nodes} --ntasks-per-node {hardware.devices}"
        )
    return None


def fit(
    module: GazeTraining, training: Batches, validation: Batches, output: Path, run: object, hardware: Hardware
) -> bool:
    """Optimise, going on from the checkpoint of a stopped run. Returns whether this process should write the result."""
    checkpoint, device = output / CHECKPOINT, best_device()
    if device == "cuda" and hardware.devices > torch.cuda.device_count():
        raise EyelineError(f"{hardware.devices} GPUs were asked for, and there are {torch.cuda.device_count()}")
    environment = select_cluster_environment(hardware)
    write_run_description(output, run)
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)  # its tips advertise cloud services
    warnings.filterwarnings("ignore", EXPECTED_WARNINGS)
    alone = hardware.devices * hardware.nodes == 1
    trainer = lightning.Trainer(
        max_steps=module.steps,
        accelerator=device,
        devices=hardware.devices,
        num_nodes=hardware.nodes,
        # A batch may lack a branch altogether.
        strategy="auto" if alone else "ddp_find_unused_parameters_true",
        plugins=[environment] if environment else None,
        use_distributed_sampler=False,
        gradient_clip_val=2.0,
        logger=TensorBoardLogger(output, "curves", version=""),
        log_every_n_steps=min(10, module.steps),
        callbacks=[ModelCheckpoint(checkpoint.parent, checkpoint.stem, enable_version_counter=False)],
        reload_dataloaders_every_n_epochs=1,
        num_sanity_val_steps=0,
        enable_model_summary=False,
    )
    data = _Data(training, validation, hardware.workers)
    threads = torch.get_num_threads()
    if module.network.config.extended:  # so light that each worker is busy, and threads that wait for one all stall
        torch.set_num_threads(max(min(threads, count_usable_cores()) // hardware.devices - hardware.workers, 1))
    try:
        trainer.fit(module, datamodule=data, ckpt_path=checkpoint if checkpoint.exists() else None)
    finally:
        torch.set_num_threads(threads)
    trainer.strategy.barrier()
    return trainer.is_global_zero


class _Data(lightning.LightningDataModule):
    """An epoch is the next few hundred batches, so a resumed run sees what it would have seen."""

    def __init__(self, training: Batches, validation: Batches, workers: int) -> None:
        super().__init__()
        self._training, self._validation, self._workers = training, validation, workers

    def train_dataloader(self) -> DataLoader[Batch]:
        assert self.trainer is not None
        first, self._training.rank = self.trainer.global_step, self.trainer.global_rank
        numbers = range(first, min(first + STEPS_PER_CHECKPOINT, self.trainer.max_steps))
        on_gpu = self.trainer.strategy.root_device.type == "cuda"
        return DataLoader(
            self._training,
            batch_size=None,
            sampler=numbers,
            num_workers=self._workers,
            pin_memory=on_gpu,
            multiprocessing_context=get_start_method(self._workers),
        )

    def val_dataloader(self) -> DataLoader[Batch]:
        assert self.trainer is not None
        count = min(VALIDATION_BATCHES, math.ceil(self.trainer.max_steps / 50))
        return DataLoader(self._validation, batch_size=None, sampler=range(count))
