"""The files that belong to one table."""

from contextlib import suppress
from pathlib import Path

from eyeline.errors import EyelineError
from eyeline.io.checkpoint import get_checkpoint_path, read_checkpoint
from eyeline.io.sidecar import get_sidecar_path, has_valid_sidecar
from eyeline.io.table_writer import get_journal_path


def list_table_files(table: Path) -> list[Path]:
    """Return the table, its journal, its sidecar and its checkpoint."""
    return list(dict.fromkeys([table, get_journal_path(table), get_sidecar_path(table), get_checkpoint_path(table)]))


def list_orphans(table: Path) -> list[Path]:
    """Return Eyeline's own sidecar and checkpoint if the table that they describe has been deleted."""
    if table.exists() or get_journal_path(table).exists():
        return []
    orphans = [get_sidecar_path(table)] if has_valid_sidecar(table) else []
    with suppress(EyelineError, OSError):
        read_checkpoint(table)
        orphans.append(get_checkpoint_path(table))
    return orphans


def remove_run_state(table: Path) -> None:
    """Remove the checkpoint and the journal of a table that is finished. The caller has reserved them."""
    for path in {get_checkpoint_path(table), get_journal_path(table)} - {table}:
        path.unlink(missing_ok=True)
