"""Descriptors, the store, and enrolling."""

import os

import numpy as np
import PIL.Image
import pytest
from footage import command
from safetensors.numpy import save_file

import eyeline
from eyeline import EyelineError
from eyeline.recognition import face_descriptor
from eyeline.recognition.person_store import VERSIONS, Enrolled, PersonStore

FACES = np.random.default_rng(0).random((3, face_descriptor.FEATURES), np.float32)


@pytest.mark.parametrize(("across", "down", "bin_"), [(2, 0.54, 0), (-0.54, 2, 3), (-2, -0.54, 6)])
def test_hog_puts_a_ramp_in_the_bin_of_its_direction(across, down, bin_):
    v, u = np.mgrid[-36:36, -30:30]
    ramp = (128 + across * u + down * v).round().astype(np.uint8)
    cells = face_descriptor.hog(ramp).reshape(-1, face_descriptor.BINS)
    assert cells.sum(axis=0).argmax() == bin_
    assert np.linalg.norm(cells.reshape(-1, 4 * face_descriptor.BINS), axis=1) == pytest.approx(1, abs=0.01)


def test_a_descriptor_is_mirrored_as_its_picture_is():
    """Not exactly: OpenCV's weights in a block are half a pixel off centre."""
    picture = np.random.default_rng(0).integers(0, 255, (18, 15), np.uint8).repeat(4, 0).repeat(4, 1)
    assert (
        np.corrcoef(
            face_descriptor.mirrored(face_descriptor.hog(picture)), face_descriptor.hog(picture[:, ::-1].copy())
        )[0, 1]
        > 0.95
    )


@pytest.mark.parametrize("name", ["Ana", "../../Zoë", "=1+1", "李 明"])
def test_the_store_is_private_and_forgets(tmp_path, name):
    store = PersonStore(tmp_path / "people")
    store.put(Enrolled(name, FACES))
    (file,) = store.folder.iterdir()
    assert (store.folder.stat().st_mode & 0o777, file.stat().st_mode & 0o777) == (0o700, 0o600)
    assert store.get(f" {name.upper()} ").name == name
    assert store.everyone()[0].descriptors == pytest.approx(FACES, abs=1e-3)
    store.remove(name)
    assert list(tmp_path.rglob("*")) == [store.folder]
    with pytest.raises(EyelineError, match="nobody called"):
        store.remove(name)


def test_a_failed_write_keeps_what_was_there(tmp_path, monkeypatch):
    store = PersonStore(tmp_path)
    store.put(Enrolled("Ana", FACES))
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    with pytest.raises(OSError):
        store.put(Enrolled("Ana", FACES[:1]))
    assert len(store.get("Ana").descriptors) == 3
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(("fields", "cause"), [(VERSIONS | {"alignment_version": "2"}, "newer"), ({}, "damaged")])
def test_a_file_that_cannot_be_used_is_named(tmp_path, fields, cause):
    save_file({"descriptors": FACES}, tmp_path / "x.person", fields | {"name": "Ana"})
    with pytest.raises(EyelineError, match=rf"x\.person.*{cause}"):
        PersonStore(tmp_path).everyone()


@pytest.mark.parametrize("cascade", [False, True])
def test_one_photo_enrols_for_both_routes_and_a_stranger_stays_unnamed(real, tmp_path, cascade):
    known, stranger = sorted(real.glob("london/smiling/*.jpg"))[:2]
    assert eyeline.enrol("Ana", real / "london/neutral" / known.name, people=tmp_path, cascade=cascade) == 1
    for gaze in (True, False):
        names = [next(eyeline.track(path, people=tmp_path, gaze=gaze)).people[0].name for path in (known, stranger)]
        assert names == ["Ana", None]


@pytest.mark.parametrize(("count", "cause"), [(0, "no clear face"), (2, "shows 2 faces")])
def test_a_photo_without_exactly_one_face_enrols_nobody(real, tmp_path, count, cause):
    photos = [np.array(PIL.Image.open(path)) for path in sorted(real.glob("london/neutral/*.jpg"))[:2]]
    PIL.Image.fromarray(np.hstack(photos) * bool(count)).save(tmp_path / "photo.png")
    with pytest.raises(EyelineError, match=cause):
        eyeline.enrol("Ana", tmp_path / "photo.png", people=tmp_path / "people")
    assert not (tmp_path / "people").exists()


def test_the_commands_enrol_from_a_track_name_it_and_forget_it(real, tmp_path):
    def run(*arguments):
        finished = command(*arguments, cwd=tmp_path)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout

    clip, store = real / "videos/signer-1.mkv", ("--people", "people")
    run("track", clip, "--end", "1.2", "-o", "first.csv")
    run("people", "add", "Ana", clip, "--table", "first.csv", "--track", "1", *store)
    assert run("people", "list", *store).startswith("Ana\t")
    rows = run("eyes", clip, "--start", "1.5", "-o", "-", *store).splitlines()
    assert rows and all('"name": "Ana"' in row for row in rows)
    run("people", "remove", "ana", *store)
    assert run("people", "list", *store) == ""
