"""The enrolled people: a folder with one file of descriptors for each, readable by its owner alone."""

import hashlib
import json
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Floats
from eyeline.recognition.face_descriptor import ALIGNMENT_VERSION, FEATURES
from eyeline.structures.gaze_correction import Correction
from eyeline.utils.files import PRIVATE_MODE, lock_file, write_atomically

SUFFIX, LONGEST_NAME = ".person", 100
LOCK_TIMEOUT_S = 10
VERSIONS = {"format_version": "1", "alignment_version": str(ALIGNMENT_VERSION)}


@dataclass(frozen=True)
class Enrolled:
    name: str
    descriptors: Floats
    correction: Correction | None = None


def normalize_name(name: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not 0 < len(name) <= LONGEST_NAME or {"Cc", "Cs"} & {*map(unicodedata.category, name)}:
        raise EyelineError(f"a name must be 1 to {LONGEST_NAME} characters of plain text")
    return name


class PersonStore:
    """Names that differ only in letter case are one person."""

    def __init__(self, folder: Path | str | None = None) -> None:
        self.folder = Path(
            folder or os.environ.get("EYELINE_PEOPLE") or platformdirs.user_data_path("eyeline") / "people"
        )
        if self.folder.is_file():
            raise EyelineError(f"{self.folder} is a file; enrolled people are kept in a folder")

    @property
    def files(self) -> list[Path]:
        return sorted(self.folder.glob(f"[!.]*{SUFFIX}"))

    def everyone(self) -> list[Enrolled]:
        return sorted(map(_read, self.files), key=lambda person: person.name.casefold())

    def compute_sha256(self) -> str:
        """Hash all that decides who gets which name and correction. The result is empty if nobody is enrolled."""
        people = self.everyone()
        digest = hashlib.sha256()
        for person in people:
            digest.update(json.dumps([person.name, person.correction and person.correction.model_dump()]).encode())
            digest.update(person.descriptors.astype("<f2").tobytes())
        return digest.hexdigest() if people else ""

    @contextmanager
    def lock_person(self, name: str) -> Iterator[None]:
        """Keep other processes from changing this person between a `get` and a `put`."""
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with lock_file(self._path(name), timeout_s=LOCK_TIMEOUT_S):
            yield

    def get(self, name: str) -> Enrolled | None:
        return _read(path) if (path := self._path(name)).exists() else None

    def put(self, person: Enrolled) -> None:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        fields = VERSIONS | {"name": person.name}
        if person.correction:
            fields["correction"] = person.correction.model_dump_json()
        content = save({"descriptors": person.descriptors.astype(np.float16)}, fields)
        with write_atomically(self._path(person.name), mode=PRIVATE_MODE) as temporary:
            temporary.write_bytes(content)

    def remove(self, name: str) -> None:
        """Delete each file by which this person would be recognized, and any that an interrupted write left."""
        path = self._path(name)
        copies = [file for file in self.files if file == path or self._holds_person(file, path)]
        if not copies:
            raise EyelineError(f"nobody called {normalize_name(name)} is enrolled in {self.folder}")
        with self.lock_person(name):
            for file in [*copies, *self.folder.glob(f".*{'[0-9a-f]' * 8}.{path.name}")]:
                file.unlink()

    def _holds_person(self, file: Path, own_path: Path) -> bool:
        try:
            return self._path(_read(file).name) == own_path
        except EyelineError:
            return False

    def _path(self, name: str) -> Path:
        """Named by a hash, so that any name is a safe file name and a listing gives none away."""
        return self.folder / (hashlib.sha256(normalize_name(name).casefold().encode()).hexdigest()[:20] + SUFFIX)


def _read(path: Path) -> Enrolled:
    try:
        with safe_open(path, "numpy") as file:
            fields = file.metadata() or {}
            if any(fields[key] != version for key, version in VERSIONS.items()):
                raise EyelineError(f"{path} was written by a newer Eyeline; upgrade to read it")
            correction = Correction.model_validate_json(fields["correction"]) if "correction" in fields else None
            person = Enrolled(fields["name"], file.get_tensor("descriptors").astype(np.float32), correction)
    except (SafetensorError, KeyError, ValueError) as error:
        raise EyelineError(f"{path} is damaged; delete it and enrol that person again") from error
    if person.descriptors.shape[1:] != (FEATURES,) or not person.descriptors.size:
        raise EyelineError(f"{path} is damaged; delete it and enrol {person.name} again")
    return person
