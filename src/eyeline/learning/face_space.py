"""Learning the space in which faces are compared: python -m eyeline.learning.face_space DATA... -o FILE."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from safetensors.numpy import save_file
from sklearn.utils.extmath import randomized_svd

from eyeline.geometry.arrays import Floats
from eyeline.learning.portraits import portraits
from eyeline.recognition import face_descriptor

COMPONENTS, AXES, STRANGERS = 700, 280, 300
SHRINKAGE = 1.0
"""Added to the variance within a person, in units of its mean: renders vary in fewer ways than real faces."""
PUPIL_NOISE = 0.025


def learn_face_space(people: Sequence[Floats]) -> face_descriptor.FaceSpace:
    """Whiten what varies within people, and keep the axes along which they then differ most (Fisher's criterion)."""
    mean = np.vstack(people).mean(axis=0)
    basis = randomized_svd(np.vstack(people) - mean, COMPONENTS, n_iter=1, random_state=0)[2].T
    reduced = [(faces - mean) @ basis for faces in people]
    variances, directions = np.linalg.eigh(np.cov(np.vstack([faces - faces.mean(axis=0) for faces in reduced]).T))
    whitening = directions / np.sqrt(variances + SHRINKAGE * variances.mean())
    between = np.linalg.eigh(np.cov((np.stack([faces.mean(axis=0) for faces in reduced]) @ whitening).T))[1]
    axes = basis @ whitening @ between[:, ::-1][:, :AXES]
    strangers = np.stack([faces[0] for faces in people[:STRANGERS]])
    return face_descriptor.FaceSpace(mean, axes, face_descriptor.FaceSpace(mean, axes, strangers).embed(strangers))


def descriptors_by_person(folders: Sequence[Path]) -> list[Floats]:
    rng, people = np.random.default_rng(0), defaultdict[int, list[Floats]](list)
    for face in portraits(folders, rng):
        found = face.pupils + rng.normal(0, PUPIL_NOISE * math.dist(*face.pupils), (2, 2)) * (1, 0.6)
        people[face.person].append(face_descriptor.describe(face.rgb, found))
    return [np.stack(faces) for faces in people.values() if len(faces) >= 4]


def main(data: list[Path], output: Annotated[Path, typer.Option("--output", "-o")]) -> None:
    space = learn_face_space(descriptors_by_person(data))
    save_file({name: np.ascontiguousarray(array, np.float16) for name, array in vars(space).items()}, output)


if __name__ == "__main__":
    typer.run(main)
