"""RTSP and HTTP streams. An address may hold a password, so only `get_public_name` is ever shown or stored."""

import errno
import io
import os
import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import av
import certifi
from av.container import InputContainer

from eyeline.errors import EyelineError
from eyeline.records import ASSUMED_FPS
from eyeline.video import video_file
from eyeline.video.decode_errors import DecodeErrorLog
from eyeline.video.frame_conversion import FrameConverter
from eyeline.video.lazy_frame import LazyFrame, SeekPosition
from eyeline.video.live_reader import Connection, LiveFrame

ADDRESS = re.compile(r"([a-z][a-z0-9+]+):[/\\]+(.*)", re.IGNORECASE | re.DOTALL)
"""With one slash too, which is what `pathlib` leaves."""
SCHEMES = ("rtsp", "rtsps", "http", "https")
SEGMENTED_FORMATS = ("hls", "dash")
CONNECT_TIMEOUT_S = 10.0
READ_TIMEOUT_S = 5.0
SEGMENT_TIMEOUT_S = 60.0
"""A read waits for the next segment, which may be half a minute long."""
CA_FILE_VARIABLE = "EYELINE_CA_FILE"
CERTIFICATE_HINT = f"; if its certificate is self-signed, set {CA_FILE_VARIABLE} to that certificate's PEM file"
OPTIONS = video_file.DECODER_OPTIONS | {
    "rtsp_transport": "tcp",  # Over UDP, a lost packet corrupts the image until the next keyframe.
    "protocol_whitelist": "rtsp,rtsps,rtp,http,https,tcp,tls,crypto",
    "analyzeduration": "500000",
    "tls_verify": "1",
    # FFmpeg skips a segment after this many reloads of a playlist. `SEGMENT_TIMEOUT_S` ends a stall instead.
    **dict.fromkeys(("max_reload", "m3u8_hold_counters"), str(2**31 - 1)),
}


def parse_address(source: object) -> str | None:
    """Return the URL, or None if `source` is not one."""
    if not (match := ADDRESS.fullmatch(str(source))):
        return None
    if match[1].lower() not in SCHEMES:
        raise EyelineError(f"a stream's address starts with {', '.join(SCHEMES)}, and not with {match[1]}")
    return f"{match[1].lower()}://{match[2]}"


def get_public_name(address: str) -> str:
    """Cameras take a password before the host, in the query, or as `password=` in the path."""
    scheme, rest = address.split("://", 1)
    login, _, location = rest.rpartition("@")
    if re.search(r"/.*[?=]", login):  # The @ may be part of a password that follows the host.
        return f"{scheme}://stream"
    return f"{scheme}://{re.split(r'[?#;=&]', location)[0]}"


class NetworkStream:
    """A live stream, or a recording on a web server."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._is_segmented = False
        self._is_first_connection = True

    def probe(self) -> video_file.VideoInfo | None:
        """Return None for a live stream. A recording is read whole and not as it arrives."""
        if not self._address.startswith("http"):
            return None
        with self._open_container() as container:
            self._is_segmented = container.format.name in SEGMENTED_FORMATS
            is_file = not self._is_segmented and (container.size or 0) > 0
            return (
                video_file.probe_container(container, get_public_name(self._address))
                if container.duration or is_file
                else None
            )

    def read_recording(self, fps: float, errors: DecodeErrorLog, since: SeekPosition | None) -> Iterator[LazyFrame]:
        with self._open_container() as container:
            yield from video_file.read_container(container, get_public_name(self._address), fps, errors, since)

    def connect(self) -> Connection:
        name = get_public_name(self._address)
        # FFmpeg starts three segments before the end, and would skip the others of a playlist.
        options = {"live_start_index": "0"} if self._is_segmented and self._is_first_connection else {}
        self._is_first_connection = False
        with self._open_container(options) as container:
            converter = FrameConverter(name)
            ignored_errors = DecodeErrorLog()  # Joining between two keyframes is no damage.
            fps = float(container.streams.video[0].guessed_rate or ASSUMED_FPS)
            packets = video_file.read_packets(container, fps, ignored_errors)
            for decoded in video_file.decode_packets(container, packets, ignored_errors, low_latency=True):
                yield LiveFrame(converter.prepare_frame(decoded), decoded.frame.time if self._is_segmented else None)
        if not (self._is_segmented and self.probe()):  # A playlist that has been closed has a duration.
            raise EyelineError(f"{name} has ended")

    @contextmanager
    def _open_container(self, extra_options: dict[str, str] | None = None) -> Iterator[InputContainer]:
        """PyAV's errors quote the address, so ours is raised where it cannot be chained to one."""
        options = OPTIONS | {"ca_file": _get_ca_file()} | (extra_options or {})
        timeouts_s = (CONNECT_TIMEOUT_S, SEGMENT_TIMEOUT_S if self._is_segmented else READ_TIMEOUT_S)
        io_open = None
        if self._address.startswith("https") and ".m3u8" in self._address.lower():
            options["http_persistent"] = "0"
            io_open = _download_part
        try:
            with av.open(self._address, options=options, timeout=timeouts_s, io_open=io_open) as container:
                if container.streams.video and container.streams.video[0].codec_context:
                    yield container
                    return
                cause = "it holds no video that can be decoded"
        except av.FFmpegError as error:
            cause = "it does not answer" if isinstance(error, av.ExitError) else str(error.strerror)
            if self._address.startswith(("https", "rtsps")) and error.errno == errno.EIO:
                cause += CERTIFICATE_HINT
        except ConnectionError as error:
            cause = str(error)
        failure = EyelineError(f"{get_public_name(self._address)} cannot be read: {cause}")
        try:
            raise failure from None
        finally:
            failure.__context__ = None


def _download_part(url: str, _flags: int, options: Mapping[str, str]) -> io.BytesIO:
    """Download a playlist or a segment. FFmpeg's HLS demuxer does not pass `ca_file` on to its own requests."""
    import requests

    headers = {}
    if "end_offset" in options:
        headers["Range"] = f"bytes={options['offset']}-{int(options['end_offset']) - 1}"
    try:
        response = requests.get(
            url, headers=headers, verify=_get_ca_file(), timeout=(CONNECT_TIMEOUT_S, READ_TIMEOUT_S)
        )
    except requests.RequestException as error:  # Its message quotes the address.
        hint = CERTIFICATE_HINT if isinstance(error, requests.exceptions.SSLError) else ""
        raise ConnectionError(f"{type(error).__name__}{hint}") from None
    if not response.ok:
        raise ConnectionError(f"{response.status_code} {response.reason}")
    return io.BytesIO(response.content)


def _get_ca_file() -> str:
    """PyAV's FFmpeg looks for its trusted certificates under a path that only Red Hat's distributions have."""
    if own_file := os.environ.get(CA_FILE_VARIABLE):
        if not Path(own_file).is_file():
            raise EyelineError(f"{CA_FILE_VARIABLE} is {own_file}, and there is no such file")
        return own_file
    return ssl.get_default_verify_paths().cafile or certifi.where()
