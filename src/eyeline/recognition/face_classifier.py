"""Naming a face: one linear SVM for each enrolled person, against everybody else."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Floats
from eyeline.geometry.directions import normalise
from eyeline.recognition.face_descriptor import face_space, mirrored
from eyeline.recognition.person_store import Enrolled, PersonStore

LEAST_SCORE, RIVAL_WEIGHT = 0.1, 0.35
"""A stranger who suits one SVM tends to suit the next as well, so part of the runner-up's answer is taken off."""
LEAST_LIKENESS = 0.45
"""The cosine to the nearest enrolled face: an SVM's side of space also holds things that are like nobody."""
CONFIDENT_SIMILARITY = 0.6
MIN_PLAUSIBLE_SIMILARITY = 0.3
"""Cosines between two photos. Few strangers reach the first, and few photos of one person fall below the second."""


@dataclass(frozen=True)
class Match:
    name: str
    score: float


class Recogniser:
    def __init__(self, people: Sequence[Enrolled]) -> None:
        from sklearn.svm import LinearSVC  # slow to import, and needed only where somebody is enrolled

        space, self._names = face_space(), [person.name for person in people]
        self._faces = [space.embed(np.vstack([person.descriptors, mirrored(person.descriptors)])) for person in people]
        faces = np.vstack([*self._faces, space.strangers])
        owners = np.repeat(range(len(people) + 1), [*map(len, self._faces), len(space.strangers)])
        machines = [
            LinearSVC(class_weight="balanced", dual=True, tol=0.01, random_state=0).fit(faces, owners == owner)
            for owner in range(len(people))
        ]
        self._weights = np.vstack([machine.coef_ for machine in machines])
        self._biases = np.concatenate([machine.intercept_ for machine in machines])
        # With few enrolled, the SVMs have met few real faces, and an imagined runner-up makes them stricter.
        self._least_rival = min(2.6 / len(people) - 1, 0.5)

    def __call__(self, face: Floats) -> Match | None:
        """Return None for a stranger. `face` is in the face space."""
        answers = self._weights @ face + self._biases
        best = int(answers.argmax())
        score = answers[best] - RIVAL_WEIGHT * np.delete(answers, best).max(initial=self._least_rival)
        known = score >= LEAST_SCORE and (self._faces[best] @ face).max() >= LEAST_LIKENESS
        return Match(self._names[best], float(score)) if known else None


def find_different_group(groups: Sequence[Floats], min_similarity: float) -> int | None:
    """Return the index of a group of descriptors that seems to be of another person than the first group, if any.

    A group belongs to that person if its mean face is like that of any group which does, as a turned head may only
    be like a less turned one.
    """
    space = face_space()
    faces = [space.embed(np.vstack([group, mirrored(group)])) for group in groups]
    means = normalise(np.stack([group.mean(axis=0) for group in faces]))
    is_linked = (means @ faces[0].T).max(axis=1) >= min_similarity
    is_linked[0] = True
    newly_linked = is_linked.copy()
    while newly_linked.any():
        newly_linked = ((means @ means[newly_linked].T).max(axis=1) >= min_similarity) & ~is_linked
        is_linked |= newly_linked
    return None if is_linked.all() else int(is_linked.argmin())


def load_people(folder: Path | str | None) -> list[Enrolled]:
    """Only the default folder may be empty."""
    people = PersonStore(folder).everyone()
    if folder is not None and not people:
        raise EyelineError(f"nobody is enrolled in {folder}; `eyeline people add` enrols")
    return people
