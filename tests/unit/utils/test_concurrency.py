import os

import pytest

from eyeline.utils import concurrency


@pytest.mark.parametrize(
    ("membership", "contents", "expected_count"),
    [
        ("0::/", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/pod/app", {"pod/cpu.max": "250000 100000\n", "pod/app/cpu.max": "max 100000\n"}, 3),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("4:cpu,cpuacct:/job", {"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_count_usable_cores_follows_cgroup_quota(tmp_path, monkeypatch, membership, contents, expected_count):
    for name, text in (contents | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(concurrency, "CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(concurrency, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)

    assert concurrency.count_usable_cores.__wrapped__() == expected_count
