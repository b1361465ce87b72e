import os
import subprocess

from footage import EYELINE, ISOLATE, ROOM, command

COUNT_PACKETS = "grep -h -E '^Ip:|^Ip6Out(Requests|NoRoutes)' /proc/net/snmp /proc/net/snmp6"
"""The kernel's counts of packets that were sent or had no route, which native code cannot bypass."""


def test_track_and_report_send_no_packets_with_cached_models(tmp_path, monkeypatch):
    for name in ("CI", "OPENVINO_TELEMETRY_OPTOUT"):  # Either would disable OpenVINO's analytics by itself.
        monkeypatch.delenv(name, raising=False)
    script = (
        f'{COUNT_PACKETS} > before && "$0" track "$1" --end 0.3 --video a.mp4'
        f' && "$0" report room.csv -o a.html && {COUNT_PACKETS} > after'
    )

    # A namespace of its own keeps the packets of concurrent tests out of the counts.
    subprocess.run([ISOLATE, "sh", "-c", script, EYELINE, ROOM], cwd=tmp_path, check=True)

    assert "OutNoRoutes" in (tmp_path / "before").read_text()
    assert (tmp_path / "after").read_text() == (tmp_path / "before").read_text()


def test_track_names_cause_and_remedy_when_offline_with_empty_cache(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("EYELINE_MODELS", str(tmp_path / "models"))
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")
    monkeypatch.setenv("PIP_INDEX_URL", "http://127.0.0.1:9/simple")

    run = command("track", ROOM, cwd=tmp_path)

    message = run.stderr.splitlines()[-1]
    assert run.returncode == 1 and "Run `eyeline models fetch`" in message and "Connection refused" in message
    assert "Traceback" not in run.stderr and not (tmp_path / "room.csv").exists()
