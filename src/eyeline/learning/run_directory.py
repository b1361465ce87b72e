"""A training run's output directory: its lock, its checkpoint, and the removal of nothing but its own files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from eyeline.errors import EyelineError
from eyeline.io.model_directory import CONFIG, list_model_files
from eyeline.utils.files import remove_empty_directory, reserve_outputs, write_atomically

STATE_DIRECTORY = Path("eyeline-checkpoint")
CHECKPOINT = STATE_DIRECTORY / "latest.ckpt"
RUN_DESCRIPTION = STATE_DIRECTORY / "run.txt"
CANDIDATE_DIRECTORY = STATE_DIRECTORY / "model"
RANK_VARIABLES = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")


@contextmanager
def reserve_run_directory(output: Path, run: object) -> Iterator[None]:
    """Lock `output` for the run that `repr(run)` describes. Of several processes, the first does so for all.

    Raises:
        EyelineError: It holds a model, files with a model's names, or the checkpoint of a different run.
    """
    if any(os.environ.get(name, "0") != "0" for name in RANK_VARIABLES):
        yield
        return
    if (output / CONFIG).exists():
        raise EyelineError(f"{output} holds a model already; give another directory")
    description = output / RUN_DESCRIPTION
    is_same_run = description.is_file() and description.read_bytes() == repr(run).encode()
    state_files = [output / CHECKPOINT, *list_model_files(output / CANDIDATE_DIRECTORY)]
    if (output / CHECKPOINT).exists() and not is_same_run:
        raise EyelineError(
            f"{output} holds a stopped run with other data or options; repeat them, or give another directory"
        )
    # A run that was stopped while it exported has left some of the model's files.
    own_files = [*state_files, *list_model_files(output)] if is_same_run else []
    with reserve_outputs(
        [*list_model_files(output), *state_files], replaceable=own_files, advice="give another directory"
    ):
        yield
    remove_empty_directory(output / STATE_DIRECTORY)


def write_run_description(output: Path, run: object) -> None:
    with write_atomically(output / RUN_DESCRIPTION) as temporary:
        temporary.write_bytes(repr(run).encode())


def remove_checkpoint(output: Path) -> None:
    """Remove the files that the run created to resume from."""
    for path in (*list_model_files(output / CANDIDATE_DIRECTORY), output / CHECKPOINT, output / RUN_DESCRIPTION):
        path.unlink(missing_ok=True)
    for directory in (CANDIDATE_DIRECTORY, STATE_DIRECTORY):
        remove_empty_directory(output / directory)
