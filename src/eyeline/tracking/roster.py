"""Who each track is: its number, which somebody who returns gets back, and its name, by votes."""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from eyeline.geometry.arrays import Pixels
from eyeline.recognition.face_classifier import Recogniser
from eyeline.recognition.face_descriptor import clear_pupils, describe, face_space
from eyeline.records import Frame, Sighting
from eyeline.tracking.contacts import Contacts
from eyeline.tracking.evidence import (
    OTHER_FACE,
    OTHER_OUTFIT,
    SAME_FACE,
    SAME_OUTFIT,
    TELLING_FACES,
    TELLING_OUTFITS,
    Evidence,
)
from eyeline.tracking.finder import Finder
from eyeline.tracking.identities import PLACES_KEPT, Identity, Known, Place, absorb, is_same, likeness, name_of
from eyeline.tracking.joining import joined
from eyeline.tracking.outfits import outfit_of
from eyeline.tracking.scenes import Scene
from eyeline.tracking.tracks import LONGEST_OCCLUSION_S, Track

Labels = dict[int, tuple[int, str | None]]
"""The track and the name, by a visit's serial."""
FACE_INTERVALS_S, OUTFIT_INTERVALS_S = (0.06, 0.25, 1.0), (0.15, 1.0)
"""People are looked at often until there is enough to tell who they are, and then seldom."""
AMPLE_FACES, LONG_FRAMES = 16, 30
REMEMBERED = 200
"""How many of those who have left can get their track back."""


@dataclass
class Register:
    """The last track number and the last serial given out, which recordings in one table share."""

    number: int = 0
    serial: int = 0


@dataclass(eq=False)
class Visit:
    """An unbroken stay in view, which also ends on parting from somebody, as two tracks may swap there."""

    serial: int
    first_frame: int
    assumed: Identity
    pending: Evidence | None
    """What is seen is kept apart until it shows that this is still the same person."""
    after_gap: bool
    coming: list[Place]
    met: set[int] = field(default_factory=set)
    """The company that the assumed identity owes to this visit alone."""
    rows: int = 0
    next_face_s: float = -math.inf
    next_outfit_s: float = -math.inf

    @property
    def identity(self) -> Identity:
        while self.assumed.same_as:
            self.assumed = self.assumed.same_as
        return self.assumed

    @property
    def evidence(self) -> Evidence:
        return self.pending or self.identity.evidence


class Roster:
    """For one recording. A cut ends all tracks, unless the people are counted."""

    def __init__(
        self, finder: Finder, recogniser: Recogniser | None, register: Register, count: int | None = None
    ) -> None:
        self._finder, self._recogniser, self._register, self._count = finder, recogniser, register, count
        self._visits, self._present, self._known = dict[Track, Visit](), dict[Track, Visit](), Known()
        self._forgotten, self._contacts = Labels(), Contacts()
        self._last: Scene | None = None
        self._shot = self._keys = 0

    def see(self, scenes: Sequence[Scene]) -> dict[Track, Visit]:
        """Return the visits in the first scene. The scenes that follow it help to tell who a newcomer is."""
        scene, before, doubles = scenes[0], self._present, self._contacts.doubles
        self._shot += scene.after_cut and not self._count
        for track in [track for track in before if track not in scene.people and self._last]:
            identity = before[track].identity
            identity.goings = (identity.goings + _place_of(track, self._last))[-PLACES_KEPT:]
        self._last, staying = scene, before.keys() - self._contacts.parted(scene.people, scene.frame.clock_s)
        # One who has not yet shown who they are since a gap is more likely to have changed then than now.
        staying |= {track for track, visit in before.items() if visit.pending and visit.after_gap}
        self._present = {
            t: before[t] if t in staying else self._arrive(t, scene, t not in before) for t in scene.people
        }
        for visit in self._present.values():
            visit.identity.last_frame = scene.count
        if self._present != before or self._contacts.doubles != doubles:
            self._keep_company()
            self._forget(scene.frame.clock_s)
        for track, visit in self._present.items():
            for later in takewhile(lambda later, track=track: track in later.people, scenes):  # type: ignore[misc]
                self._look(visit, track, later)
                if visit is before.get(track) or visit.evidence.faces >= TELLING_FACES:
                    break
        for visit in self._present.values():
            if visit.first_frame == scene.count:  # whoever had this one's number has now let go of it
                self._reunite(visit)
        return self._present

    def label(self, visit: Visit) -> tuple[int, str | None]:
        """Return the track number and the name for a row, as things stand."""
        identity = visit.identity
        if identity.number is None:
            identity.number = self._register.number = self._register.number + 1
        visit.rows += 1
        identity.visits[visit.serial] = visit.first_frame, visit.rows
        identity.rows += 1
        return identity.number, name_of(identity, self._known)

    def final_labels(self) -> Labels:
        """Return the label of every visit that has a row."""
        known = joined(self._known.values(), self._count)
        labels = self._forgotten.copy()
        for each in known.values():
            labels |= dict.fromkeys(each.visits, (each.number or 0, name_of(each, known)))
        return labels

    def _new_identity(self, track: Track, first_frame: int, coming: list[Place]) -> Identity:
        self._keys += 1
        last_frame = self._last.count if self._last else 0
        self._known[self._keys] = Identity(self._keys, track, self._shot, first_frame, last_frame, comings=[*coming])
        return self._known[self._keys]

    def _arrive(self, track: Track, scene: Scene, after_gap: bool) -> Visit:
        earlier, coming = self._visits.get(track), _place_of(track, scene)
        if earlier and earlier.identity.track is track and earlier.identity.key in self._known:
            identity = earlier.identity
            identity.comings = (identity.comings + coming)[-PLACES_KEPT:]
        else:
            identity = self._new_identity(track, scene.count, coming)
        telling = identity.evidence.faces >= TELLING_FACES or identity.evidence.outfits >= TELLING_OUTFITS
        self._register.serial += 1
        pending = Evidence() if telling or scene.count - identity.first_frame >= LONG_FRAMES else None
        self._visits[track] = Visit(self._register.serial, scene.count, identity, pending, after_gap, coming)
        return self._visits[track]

    def _keep_company(self) -> None:
        for track, visit in self._present.items():
            apart = (each for other, each in self._present.items() if (track, other) not in self._contacts.doubles)
            new = {each.identity.key for each in apart} - visit.identity.company - {visit.identity.key}
            visit.met |= new
            visit.identity.company |= new

    def _forget(self, time_s: float) -> None:
        """Keep memory flat however many pass by."""
        self._visits = {
            track: visit
            for track, visit in self._visits.items()
            if track in self._present or time_s - track.seen_s <= 2 * LONGEST_OCCLUSION_S
        }
        for identity in sorted(self._known.values(), key=lambda each: -each.last_frame)[
            REMEMBERED + len(self._visits) :
        ]:
            self._forgotten |= dict.fromkeys(identity.visits, (identity.number or 0, name_of(identity, self._known)))
            del self._known[identity.key]
            for key in identity.company & self._known.keys():
                self._known[key].company.discard(identity.key)

    def _look(self, visit: Visit, track: Track, scene: Scene) -> None:
        frame, sighting, evidence = scene.frame, scene.people[track], visit.evidence
        had = evidence.faces + evidence.outfits
        if frame.clock_s >= visit.next_face_s and (pupils := self._pupils(frame, sighting)) is not None:
            seen = Evidence(1, face := face_space().embed(describe(frame.picture, pupils)))
            if self._recogniser and (match := self._recogniser(face)):
                seen.votes[match.name], seen.scores[match.name] = 1, match.score
            evidence.add(seen)
            visit.next_face_s = frame.clock_s + FACE_INTERVALS_S[bisect((TELLING_FACES, AMPLE_FACES), evidence.faces)]
        if frame.clock_s >= visit.next_outfit_s and sighting.keypoints is not None:
            if (outfit := outfit_of(frame, sighting, self._contacts.boxes_beside(track, scene.people))) is not None:
                evidence.add(Evidence(outfits=1, outfit_sum=outfit))
            visit.next_outfit_s = frame.clock_s + OUTFIT_INTERVALS_S[evidence.outfits >= 2 * TELLING_OUTFITS]
        if evidence.faces + evidence.outfits > had:
            self._settle(visit, track)
            self._reunite(visit)

    def _pupils(self, frame: Frame, sighting: Sighting) -> Pixels | None:
        if clear_pupils(sighting.face, frame.camera) is None:
            return None
        return clear_pupils(self._finder.with_irises(frame, sighting).face, frame.camera)

    def _settle(self, visit: Visit, track: Track) -> None:
        """Part a visit from its track's earlier ones if somebody else has taken the track over."""
        known, pending = visit.identity, visit.pending
        if pending is None:
            return
        face, outfit = pending.face_likeness(known.evidence), pending.outfit_likeness(known.evidence)
        # After a gap, a name is handed on only to a face that earns it again, or is plainly the same.
        strict = visit.after_gap and known.evidence.claim not in (None, pending.claim)
        if math.isnan(face):
            # One who was never seen clearly has no outfit to differ from, but cannot be somebody who stood beside them.
            beside = (self._known[key].evidence for key in (known.company - visit.met) & self._known.keys())
            other = outfit < OTHER_OUTFIT or (
                math.isnan(outfit) and any(pending.outfit_likeness(each) >= SAME_OUTFIT for each in beside)
            )
            if not other and (strict or pending.outfits < TELLING_OUTFITS) and pending.faces < TELLING_FACES:
                return
        else:
            other = face < SAME_FACE if strict else face < OTHER_FACE and not outfit >= SAME_OUTFIT
        if other or pending.is_named_apart(known.evidence):
            known.last_frame = visit.first_frame - 1
            visit.assumed = self._new_identity(track, visit.first_frame, visit.coming)
            known.visits.pop(visit.serial, None)  # its next row, which is still to come, files it anew
            known.company -= visit.met
            for key in visit.met & self._known.keys():
                self._known[key].company.discard(known.key)
            self._keep_company()
        visit.identity.evidence.add(pending)
        visit.pending = None

    def _reunite(self, visit: Visit) -> None:
        """If this is somebody who had left, go on as them."""
        known, new = self._known, visit.identity
        all_seen = sum(each.rows > 0 for each in known.values() if each is not new) >= (self._count or math.inf)
        same = [
            old for old in known.values() if old.last_frame < new.first_frame and is_same(old, new, known, all_seen)
        ]
        if same:
            old = max(same, key=lambda old: likeness(old, new))
            is_guess = math.isnan(old.evidence.outfit_likeness(new.evidence)) and new.evidence.faces < TELLING_FACES
            visit.met -= old.company
            absorb(old, new, known)
            if is_guess and visit.first_frame == new.first_frame:
                visit.pending, visit.after_gap = Evidence(), True


def _place_of(track: Track, scene: Scene | None) -> list[Place]:
    """Return nothing at the picture's edge."""
    if scene is None or (sighting := scene.people[track]).is_at_edge(scene.frame.camera):
        return []
    return [(scene.frame.clock_s, sighting.box)]
