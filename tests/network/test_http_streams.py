import threading
import time

import numpy as np
import pytest
from certificates import create_tls_context
from counter_frames import create_counter_frames, open_source, read_counter, read_frames
from footage import encode

from eyeline import EyelineError


def write_playlist(directory):
    """Write 4 s in segments of 0.5 s."""
    options = {"hls_time": "0.5", "hls_list_size": "0"}
    return encode(directory / "a.m3u8", create_counter_frames(80), muxing=options, g="10", sc_threshold="0")


@pytest.mark.parametrize("name", ["a.mkv", "a.m3u8"])
@pytest.mark.parametrize("variable", ["EYELINE_CA_FILE", "SSL_CERT_FILE"])
def test_https_is_read_only_with_a_trusted_certificate(tmp_path, serve_directory, monkeypatch, variable, name):
    encode(tmp_path / "a.mkv", create_counter_frames(80))
    write_playlist(tmp_path)
    context, certificate = create_tls_context(tmp_path, "IP:127.0.0.1")
    url = f"{serve_directory(tmp_path, context)}/{name}"

    with pytest.raises(EyelineError, match="set EYELINE_CA_FILE"):
        read_frames(url)
    monkeypatch.setenv(variable, str(certificate))
    assert len(read_frames(url)) == 80


def test_https_refuses_a_certificate_for_another_host(tmp_path, serve_directory, monkeypatch):
    encode(tmp_path / "a.mkv", create_counter_frames(2))
    context, certificate = create_tls_context(tmp_path, "DNS:other.invalid")
    monkeypatch.setenv("EYELINE_CA_FILE", str(certificate))

    with pytest.raises(EyelineError, match="cannot be read"):
        read_frames(f"{serve_directory(tmp_path, context).replace('127.0.0.1', 'localhost')}/a.mkv")


def test_live_hls_yields_every_frame_at_its_stream_time(tmp_path, serve_directory):
    header, *segments = write_playlist(tmp_path).read_text().removesuffix("#EXT-X-ENDLIST\n").split("#EXTINF")

    def publish_segments(count, ending=""):
        (tmp_path / "next").write_text("#EXTINF".join([header, *segments[:count]]) + ending)
        (tmp_path / "next").replace(tmp_path / "live.m3u8")

    publish_segments(4)
    source = open_source(f"{serve_directory(tmp_path)}/live.m3u8")
    threading.Timer(1, publish_segments, [8, "#EXT-X-ENDLIST\n"]).start()
    frames = []
    for frame in source.frames():
        frames.append(frame)
        time.sleep(0.01)

    assert source.live and source.live.dropped_count == 0
    assert [read_counter(frame.rgb) for frame in frames] == list(range(80))
    np.testing.assert_allclose([frame.time_s for frame in frames], np.arange(80) / 20, atol=1e-3)
