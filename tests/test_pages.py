"""The report and the page of dots, in a headless browser."""

import io
import shutil
import time
import urllib.error
import urllib.request
from threading import Thread

import numpy as np
import PIL.Image
import pytest
import samples
from counter_frames import create_counter_frames, read_counter
from footage import encode, invoke_cli
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

import eyeline
from eyeline.attention import shapes
from eyeline.attention.scene import Layout
from eyeline.cli import app
from eyeline.display import dots
from eyeline.geometry.directions import from_yaw_pitch, to_yaw_pitch
from eyeline.io.model_directory import DEFAULT_MODEL
from eyeline.recognition.face_descriptor import FEATURES
from eyeline.recognition.person_store import Enrolled, PersonStore
from eyeline.video.writer import open_video
from eyeline.workflows import calibrate

HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    page, troubles = browser.new_page(), []
    page.on("pageerror", troubles.append)
    page.on("dialog", troubles.append)
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "data:", "http://127.0.0.1:")) or troubles.append(r.url))
    yield page
    page.close()
    assert not troubles


def report(table, *options):
    output = table.with_suffix(".html")
    CliRunner().invoke(app, ["report", str(table), f"--output={output}", *map(str, options)], catch_exceptions=False)
    return output.as_uri()


def test_the_report_shows_names_as_text_and_can_be_edited(page, tmp_path):
    page.goto(report(samples.write_conversation(tmp_path / "a.csv", HOSTILE), "--scene", tmp_path / "scene.yaml"))
    names = page.get_by_label("Name")
    assert [field.input_value() for field in names.all()] == [HOSTILE, "track 2", "track 3"]
    expect(page.locator("#heat figure")).to_contain_text(["<b>toy</b>0.40 × 0.45 m; 50 frames"])  # noqa: RUF001
    for place in (1, 2):
        names.nth(place).fill("Ben")
        names.nth(place).blur()
    expect(page.locator("#summary")).to_have_text("2 people over 6.0 s")
    expect(page.locator("#options")).to_contain_text("--name '2=Ben' --name '3=Ben'")
    assert page.locator("#matrix text").all_text_contents()[4:6] == ["50%", "(1.0 s)"]
    page.get_by_role("checkbox").first.uncheck()
    assert page.locator("#glances td").all_text_contents() == ["<b>toy</b>", "1 × 2.0 s, from 0:04.0"]  # noqa: RUF001


def test_a_click_on_the_timeline_seeks_the_video(page, tmp_path):
    with open_video(video := tmp_path / "gaze #1?.mp4", 10) as write:
        for frame in range(60):
            write(samples.marked_picture(), frame / 10)
    page.goto(report(samples.write_conversation(tmp_path / "a.csv"), "--video", video))
    expect(page.locator("video")).to_be_visible()
    timeline = page.locator("#timeline svg")
    timeline.click(position={"x": timeline.bounding_box()["width"] * (120 + 864 * 2 / 3) / 1000, "y": 20})
    assert page.evaluate("document.querySelector('video').currentTime") == pytest.approx(4, abs=0.05)


@pytest.mark.parametrize("stream_start_s", [0, 1.4])
@pytest.mark.parametrize("video_name", ["original.mp4", "overlay.mp4"])
def test_timeline_click_shows_the_frame_of_that_time(page, tmp_path, video_name, stream_start_s):
    video = encode(
        tmp_path / "original.mp4", create_counter_frames(110), muxing={"output_ts_offset": str(stream_start_s)}, bf="0"
    )
    table = tmp_path / "a.csv"
    invoke_cli("eyes", video, "--start", stream_start_s + 1.49, "-o", table, "--video", tmp_path / "overlay.mp4")
    page.goto(report(table, "--video", tmp_path / video_name))
    expect(page.locator("video")).to_be_visible()
    timeline = page.locator("#timeline svg")
    start_s, end_s = page.evaluate("data.span")
    fraction = (stream_start_s + 60.5 / 20 - start_s) / (end_s - start_s)
    page.evaluate("window.seeked = new Promise((resolve) => video.addEventListener('seeked', resolve)); null")

    timeline.click(position={"x": timeline.bounding_box()["width"] * (120 + 864 * fraction) / 1000, "y": 5})

    page.evaluate("seeked.then(() => null)")
    page.evaluate("document.querySelector('video').controls = false")
    screenshot = np.array(PIL.Image.open(io.BytesIO(page.locator("video").screenshot())).convert("RGB"))
    assert read_counter(screenshot) == 60


def test_page_refuses_one_name_for_concurrent_tracks(page, tmp_path):
    page.goto(report(samples.write_conversation(tmp_path / "a.csv")))
    field = page.get_by_label("Name").nth(1)

    field.fill("ana")
    field.blur()

    expect(page.locator("#conflict")).to_contain_text("in view together from 0:00.0 to 0:05.5")
    expect(field).to_have_value("track 2")


def test_a_tracked_video_gets_thumbnails_unless_they_are_left_out(page, examples, tmp_path):
    video = shutil.copy(examples / "room.mp4", tmp_path)
    CliRunner().invoke(app, ["track", video, "--start=1", "--end=1.2", f"--output={tmp_path}"], catch_exceptions=False)
    page.goto(report(tmp_path / "room.csv"))
    assert page.locator(".person img").count() == page.locator(".person").count() >= 4
    expect(page.locator("#notes")).to_contain_text("guessed")
    report(tmp_path / "room.csv", "--no-thumbnails", "--overwrite")
    assert "/9j/" not in (tmp_path / "room.html").read_text()


def test_a_table_with_nobody_in_it_gets_a_page(page, tmp_path):
    header = samples.write_conversation(table := tmp_path / "a.csv").read_text().splitlines()[0]
    table.write_text(header)
    page.goto(report(table))
    expect(page.locator("#summary")).to_contain_text("0 people")


def test_live_calibration_takes_a_bias_out(page, tmp_path, monkeypatch):
    """A made-up user follows the page's dot, with a gaze that reads 4 degrees too high."""
    for module, name, value in ((dots, "DOT_S", 0.4), (calibrate, "REACTION_S", 0.02)):
        monkeypatch.setattr(module, name, value)
    for name in ("SETTLING_S", "LEAVING_S"):
        monkeypatch.setattr(f"eyeline.attention.labelling.{name}", 0.1)
    PersonStore(tmp_path).put(Enrolled("Ana", np.ones((1, FEATURES))))
    (tmp_path / "s.yaml").write_text(
        "targets: {s: {type: screen, size: .5 .3, resolution: 1000 600, camera_offset: 0 0}}"
    )
    scene, urls, spot, fits = Layout(tmp_path / "s.yaml").seen_by([""], None), [], np.zeros(2), []

    def results():
        start_s, origin = time.monotonic(), np.array([0, 0.1, 0.6])
        for index in range(10_000):
            time.sleep(0.01)
            towards = scene.targets[0].centre + shapes.from_spot(scene.targets[0], spot) - origin
            person = samples.person(origin=origin, gaze=from_yaw_pitch(to_yaw_pitch(towards) + np.array([0, 4])))
            yield eyeline.Result(eyeline.Frame(None, samples.CAMERA, index, time.monotonic() - start_s), (person,))

    calibration = calibrate.Calibration("ana", tmp_path, DEFAULT_MODEL, None)
    (thread := Thread(target=lambda: fits.append(calibration.live(results(), scene, urls.append)), daemon=True)).start()
    while not urls:
        time.sleep(0.01)
    assert urls[0].startswith("http://127.0.0.1:")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(urls[0].rsplit("/", 1)[0] + "/done", b"")
    page.goto(urls[0])
    page.expose_function("moved", lambda *shares: spot.__setitem__(slice(None), np.multiply(shares, (1000, 600))))
    page.evaluate("""() => new MutationObserver(() => {
        const { x, y, width, height } = dot.getBoundingClientRect();
        moved((x + width / 2) / innerWidth, (y + height / 2) / innerHeight);
    }).observe(dot, { attributes: true })""")
    for ending in ("go again", "That is all"):
        page.get_by_role("button").click()
        expect(page.locator("main p")).to_contain_text(ending, timeout=20_000)
    thread.join(30)
    assert fits[0].dots >= 14 and fits[0].before_m > 0.04 > 0.01 > fits[0].after_m
    assert PersonStore(tmp_path).get("Ana").correction.screen == scene.targets[0]
