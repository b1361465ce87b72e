import pytest
from footage import encode, room_pictures


@pytest.fixture(autouse=True)
def work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def short_video(tmp_path_factory):
    """Twelve frames of four rendered people."""
    return encode(tmp_path_factory.mktemp("video") / "cam.mp4", room_pictures()[:12])
