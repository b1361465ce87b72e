"""Overlapping the stages of a job. Decoders, encoders and networks all let go of Python's lock while they work."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import cv2

CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def prefetched[Item](items: Iterator[Item], ahead: int) -> Iterator[Item]:
    """Yield the items, none of which is None, while another thread makes the next few."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(next, items, None) for _ in range(ahead))
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item


@contextmanager
def in_background[Item](work: Callable[[Item], object], behind: int) -> Iterator[Callable[[Item], None]]:
    """Yield a function that hands items to another thread. Its errors surface a few items later."""
    handed = deque[Future[object]]()

    def hand(item: Item) -> None:
        handed.append(thread.submit(work, item))
        if len(handed) > behind:
            handed.popleft().result()

    with ThreadPoolExecutor(1) as thread:
        yield hand
    for each in handed:
        each.result()


@cache
def count_usable_cores() -> int:
    """Return the cores that the affinity mask and a container's CPU quota allow this process."""
    return min([os.process_cpu_count() or 1, *map(math.ceil, _read_cpu_quotas())])


def _read_cpu_quotas() -> Iterator[float]:
    """Yield the quota in cores of each control group, of version 1 or 2, that contains this process."""
    if not CGROUP_MEMBERSHIP.exists():
        return
    for line in CGROUP_MEMBERSHIP.read_text(encoding="utf-8").splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        root = CGROUP_ROOT / "cpu" if controllers else CGROUP_ROOT
        file_names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        group = Path(name.lstrip("/"))
        for directory in (group, *group.parents):
            with suppress(OSError):
                text = " ".join((root / directory / file).read_text(encoding="utf-8") for file in file_names)
                quota_us, period_us = text.split()
                if quota_us.isdecimal():  # "max" and "-1" mean no limit.
                    yield int(quota_us) / int(period_us)


def limit_opencv() -> None:
    """For a process that is ours alone. Crops are too small to share out, and the stages keep the cores busy."""
    cv2.setNumThreads(1)
