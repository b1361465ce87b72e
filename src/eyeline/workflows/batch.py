"""Many tables at once: on this machine's cores, or on a Dask cluster."""

import logging
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from multiprocessing import active_children, get_context, parent_process
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from eyeline.errors import EyelineError, format_error
from eyeline.io.table_writer import STDOUT
from eyeline.pipeline import Tracker
from eyeline.recognition.person_store import PersonStore
from eyeline.utils.concurrency import count_usable_cores, limit_opencv
from eyeline.video import network_stream
from eyeline.video.source import is_device
from eyeline.workflows.job_runner import JobOutcome, run_job
from eyeline.workflows.track import Progress
from eyeline.workflows.track_job import Job

CONNECTING_S = 15


def run_jobs(
    jobs: Sequence[Job], workers: int | None, scheduler: str | None, progress: Progress
) -> Iterator[JobOutcome]:
    """Yield as each job ends. A job on its own runs here, and raises its error."""
    if len(jobs) == 1 and not scheduler:
        return iter([run_job(jobs[0], progress)])
    if any(job.preview or job.lsl or job.table == STDOUT for job in jobs):
        raise EyelineError("--preview, --lsl and `-o -` are for one source on this machine")
    if any(is_device(Path(source)) or network_stream.parse_address(source) for job in jobs for source in job.sources):
        raise EyelineError("give each camera or stream a command of its own")
    Tracker(**vars(jobs[0].settings))  # a mistake that all share is told once, and the models are fetched once
    return _on_cluster(jobs, scheduler) if scheduler else _on_cores(jobs, workers)


def attempt(job: Job) -> JobOutcome:
    """Run a job whose failure must not stop the others."""
    try:
        return run_job(job)
    except Exception as error:
        return JobOutcome(job.table, format_error(error), failed=True)


def _on_cores(jobs: Sequence[Job], workers: int | None) -> Iterator[JobOutcome]:
    """Each worker is a pool of its own, as a decoder that crashes takes its whole pool with it."""
    limit = jobs[0].settings.threads or count_usable_cores()
    workers = min(workers or limit, len(jobs))
    waiting = [_with_threads(job, max(limit // workers, 1)) for job in reversed(jobs)]
    idle, busy = list[ProcessPoolExecutor](), dict[Future[JobOutcome], tuple[Job, ProcessPoolExecutor]]()
    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                pool = idle.pop() if idle else ProcessPoolExecutor(1, get_context("spawn"), _start_worker)
                job = waiting.pop()
                busy[pool.submit(attempt, job)] = job, pool
            for done in wait(busy, return_when=FIRST_COMPLETED).done:
                job, pool = busy.pop(done)
                try:
                    yield done.result()
                    idle.append(pool)
                except BrokenProcessPool:
                    yield JobOutcome(job.table, "its process died: out of memory, or a decoder crashed", failed=True)
    finally:
        for pool in idle:
            pool.shutdown()
        for process in active_children() if busy else ():
            process.terminate()  # what it has written can be resumed


def _on_cluster(jobs: Sequence[Job], scheduler: str) -> Iterator[JobOutcome]:
    """The workers must see the files under the same paths. A lost worker's table is resumed by another."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise EyelineError("--scheduler needs Dask; in Eyeline's folder, run: pip install '.[cluster]'") from error
    try:
        client: Any = Client(scheduler, timeout=CONNECTING_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EyelineError(f"no Dask scheduler answers at {scheduler}") from error
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("the scheduler has no workers yet; waiting for them")
        futures = {client.submit(attempt, _anchored(job), pure=False): job for job in jobs}
        for done in as_completed(futures, loop=client.loop):
            lost = done.exception()
            saved = JobOutcome(Path(), format_error(lost), failed=True) if lost else done.result()
            yield replace(saved, table=futures[done].table)


def _with_threads(job: Job, threads: int) -> Job:
    return replace(job, settings=replace(job.settings, threads=threads))


def _anchored(job: Job) -> Job:
    """Return the job as another machine needs it, with its own folder and home. Dask gives each task one core."""

    def absolute(value: Any) -> Any:
        return value.absolute() if isinstance(value, Path) else value

    settings = replace(job.settings, **{key: absolute(value) for key, value in vars(job.settings).items()})
    if settings.names and settings.people is None and (store := PersonStore(None)).everyone():
        settings = replace(settings, people=store.folder.absolute())
    sources = [Path(each).absolute() for each in job.sources]
    job = replace(job, sources=sources, output=absolute(job.output), overlay=absolute(job.overlay), settings=settings)
    return _with_threads(job, settings.threads or 1)


def _start_worker() -> None:
    """The parent deals with Ctrl-C. If it is killed, its workers must not go on holding the tables."""

    def end_with(parent: BaseProcess) -> None:
        parent.join()
        os._exit(1)

    logging.basicConfig(format="eyeline: %(message)s")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    limit_opencv()
    if parent := parent_process():
        threading.Thread(target=end_with, args=[parent], daemon=True).start()
