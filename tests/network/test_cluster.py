import sys
from pathlib import Path
from subprocess import DEVNULL, PIPE

from distributed import Client
from footage import EYELINE, command, encode, get_pair_frames, lines_in, wait_for

DASK, ADDRESS = Path(sys.executable).with_name("dask"), "tcp://127.0.0.1:8786"
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def test_a_cluster_that_loses_a_worker_writes_the_local_tables(tmp_path, launch):
    (videos := tmp_path / "videos").mkdir()
    names, pictures = ("a", "b", "c"), get_pair_frames()
    for name, part in zip(names, (pictures, pictures[10:], pictures[50:60]), strict=True):
        encode(videos / f"{name}.mp4", part)
    assert command("track", videos, "-o", tmp_path / "local").returncode == 0
    launch(DASK, "scheduler", *LOOPBACK, stderr=DEVNULL)
    options = ("--nthreads", 1, "--no-nanny", "--local-directory", tmp_path)
    workers = [launch(DASK, "worker", ADDRESS, *LOOPBACK, *options, stderr=DEVNULL) for _ in range(2)]
    with Client(ADDRESS, timeout=60) as client:
        client.wait_for_workers(2, timeout=60)
    run = launch(EYELINE, "track", "videos", "-o", "far", "--scheduler", ADDRESS, cwd=tmp_path, stderr=PIPE)
    tables = [tmp_path / "far" / f"{name}.csv" for name in names]
    wait_for(lambda: sum(lines_in(table) > 30 and table.with_suffix(".csv.resume").exists() for table in tables) == 2)
    workers[0].kill()
    assert run.wait(200) == 0, run.stderr.read()
    for table in tables:
        assert table.read_bytes() == (tmp_path / "local" / table.name).read_bytes()
