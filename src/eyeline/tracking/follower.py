"""Following everyone through a video: the detector on key frames, flow and pose between them."""

import math
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace

import cv2
import numpy as np

from eyeline.eyes.surface import is_picture
from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Floats
from eyeline.geometry.camera import Camera, has_same_aspect
from eyeline.perception.shadows import is_shadow
from eyeline.perception.sightings import SAME_BOX_IOU
from eyeline.records import ASSUMED_FPS, Crowd, Frame, Sighting
from eyeline.tracking.background import LAG_S, Background, Detections
from eyeline.tracking.cuts import is_cut
from eyeline.tracking.finder import Finder
from eyeline.tracking.flow import Glimpse, motions, moved
from eyeline.tracking.keys import URGENT, USUAL, Interval, is_key, pace_of
from eyeline.tracking.scenes import Scene
from eyeline.tracking.tracks import LONGEST_OCCLUSION_S, Track, associate, colours_of

LOOK_AHEAD_FRAMES = int(USUAL.frames)
"""So that a newcomer is filled back to the key frame before theirs."""
LEAST_JOINED_LIKENESS, LEAST_RIVAL_SCORE = 0.75, 0.85
LEAST_IN_VIEW, MOST_POSES_SKIPPED = 0.35, 2


class Follower:
    def __init__(self, finder: Finder, look_back: int = 0, hurried: bool = False) -> None:
        """The scenes of the last `look_back` frames are corrected in the light of each key frame.

        If `hurried`, the detector works in the background while anybody is being followed through quick frames.
        """
        self._background = Background(finder.detect) if hurried and not finder.is_cheap else None
        self._finder, self._look_back = finder, look_back
        self._tracks: list[Track] = []
        self._past: deque[Scene] = deque(maxlen=max(look_back, 1))
        self._key: Scene | None = None
        self._pace: Interval | None = None

    def step(
        self, frame: Frame, last: bool = False, coming: Sequence[Frame] = (), thread: Executor | None = None
    ) -> Scene:
        """Given the `coming` frames and a `thread`, the detector starts on a key frame before its turn."""
        scene = Scene(frame, Glimpse(frame), self._past[-1].count + 1 if self._past else 0)
        previous = self._past[-1] if self._past else None
        if previous and previous.frame.camera != frame.camera:
            previous = self._rescale_tracks(previous, frame.camera)
            scene.after_cut = previous is None
            self._clear_history()
        if scene.after_cut or (previous and is_cut(previous.glimpse, scene.glimpse)):
            scene.after_cut = True
            previous = None
            self._tracks = []
            self._clear_history()
        self._tracks = [t for t in self._tracks if not t.lost or frame.clock_s - t.seen_s <= LONGEST_OCCLUSION_S]
        expected = self._carry(previous, scene, previous.people) if previous else {}
        if detections := self._detections(scene, expected, last):
            self._key, self._pace = scene, pace_of(self._key, self._past[-1], scene) if self._key else None
        if thread and self._key and self._pace and (due := self._pace.first_after(self._key, scene, coming)):
            self._finder.expect(due, thread)
        if detections:
            self._key_frame(scene, expected, *detections)
        else:
            self._follow(scene, expected)
        for track in self._tracks:
            track.lost = track not in scene.people
            if not track.lost:
                track.seen_s = frame.clock_s
        self._past.append(scene)
        return scene

    def _clear_history(self) -> None:
        self._past.clear()
        self._key = None
        if self._background:
            self._background.drop()

    def _rescale_tracks(self, scene: Scene, camera: Camera) -> Scene | None:
        """Return `scene` at the camera's resolution, and convert the tracks to it. None if it shows another view."""
        old_camera = scene.frame.camera
        old_size, size = (old_camera.width, old_camera.height), (camera.width, camera.height)
        if old_size == size or not has_same_aspect(old_size, size):
            return None
        scale = camera.width / old_camera.width
        for track in self._tracks:
            track.rescale(scale)
        frame = replace(scene.frame, rgb=cv2.resize(scene.frame.rgb, size, interpolation=cv2.INTER_AREA), camera=camera)
        people = {track: moved(seen, seen.head[:2] * (scale - 1), scale) for track, seen in scene.people.items()}
        return Scene(frame, Glimpse(frame), scene.count, people)

    def _carry(self, start: Scene, end: Scene, people: dict[Track, Sighting]) -> dict[Track, Sighting]:
        """Return where people of one scene should be in its neighbour, in either direction of time."""
        covers = np.reshape([sighting.box for sighting in start.people.values()], (-1, 4))
        expected, interval_s = {}, end.frame.clock_s - start.frame.clock_s
        for track, motion in zip(
            people, motions(start.glimpse, end.glimpse, list(people.values()), covers), strict=True
        ):
            if motion and interval_s:
                track.flows.append(motion[0] / interval_s)
            guess = moved(people[track], *motion or (track.velocity * interval_s, 1.0), interval_s or 1 / ASSUMED_FPS)
            if boxes.share_inside(guess.box, end.frame.camera.bounds) >= LEAST_IN_VIEW:
                expected[track] = guess
        return expected

    def _detections(self, scene: Scene, expected: dict[Track, Sighting], last: bool) -> Detections | None:
        frame, background = scene.frame, self._background
        if background:
            return background.answer(scene)
        if not self._is_key(scene, expected, last):
            return None
        if (
            background is None
            or not (expected and self._past)
            or frame.clock_s - self._past[-1].frame.clock_s > LAG_S / 2
        ):
            return self._finder.detect(frame)
        background.ask(scene)
        return None

    def _is_key(self, scene: Scene, expected: dict[Track, Sighting], last: bool) -> bool:
        if self._key is None:
            return True
        eager = last or self._finder.is_cheap or not self._look_back  # live, a late newcomer cannot be filled back
        is_time = last or URGENT.has_passed(self._key, scene.frame, scene.count)
        return is_time and is_key(self._key, scene, expected, self._tracks, eager)

    def _key_frame(self, scene: Scene, expected: dict[Track, Sighting], found: Boxes, scores: Floats) -> None:
        frame = scene.frame
        colours = [colours_of(frame.picture, box) for box in found]
        owners = associate(
            self._tracks,
            {track: guess.box for track, guess in expected.items()},
            found,
            scores,
            colours,
            frame.clock_s,
        )
        rivals = found[[index for index, score in enumerate(scores) if score >= LEAST_RIVAL_SCORE or index in owners]]
        for index in sorted(range(len(found)), key=lambda index: index not in owners):
            track, box = owners.get(index), found[index]
            crowd = Crowd(rivals, [*(expected | scene.people).values()])
            if track:
                sighting = self._confirm(frame, box, track, expected.get(track), crowd)
            else:
                others = [each.box for each in scene.people.values()]
                sighting = self._finder.newcomer(frame, box, scores[index], crowd, others)
            if sighting and not _is_taken(sighting, scene) and (track or not is_picture(frame, sighting)):
                if track:
                    track.detected(box, colours[index], frame.clock_s)
                    track.vote_on_shadow(is_shadow(frame.picture, sighting), bool(sighting.face))
                scene.people[track or self._start(sighting, frame)] = sighting
        missed = {track: guess for track, guess in expected.items() if track not in scene.people}
        for track in missed:
            track.misses += 1
        # The detector may miss somebody once, or for as long as their face shows.
        self._follow(scene, {track: guess for track, guess in missed.items() if track.misses == 1 or guess.face})
        if not scene.people and (sighting := self._finder.close_up(frame)) and not is_picture(frame, sighting):
            scene.people[self._start(sighting, frame)] = sighting
        if self._look_back:
            self._spread_corrections(scene, expected)
            self._fill_back(scene)

    def _confirm(self, frame: Frame, box: Boxes, track: Track, guess: Sighting | None, crowd: Crowd) -> Sighting | None:
        """A fresh start takes everybody to be upright, so what has been followed is kept unless it is worse."""
        finder, followed = self._finder, None
        # Far away, the box places the head as well as the pose does, so some key frames do without.
        may_skip = guess and guess.is_far and guess.has_landmarks and track.poses_skipped < MOST_POSES_SKIPPED
        if guess and may_skip and abs(math.log(boxes.size(box)[1] / boxes.size(guess.box)[1])) < 0.15:
            track.poses_skipped += 1
            return replace(_fitted(guess, box), pose_age_s=0.0, pose_travel=0.0)
        track.poses_skipped = 0
        if guess and guess.has_landmarks and boxes.iou(guess.box, box) > (0.2 if guess.is_far else 0.5):
            followed = finder.again(frame, replace(_fitted(guess, box), pose_age_s=math.inf), crowd)
        if followed and (
            followed.face or (followed.has_landmarks and followed.is_far) or finder.pose_holds(frame, followed)
        ):
            return followed
        fresh = finder.afresh(frame, box, crowd)
        if followed and followed.has_landmarks and not (fresh and (fresh.face or finder.pose_holds(frame, fresh))):
            return followed
        return fresh

    def _start(self, sighting: Sighting, frame: Frame) -> Track:
        colours = colours_of(frame.picture, sighting.box)
        self._tracks.append(track := Track(colours, frame.clock_s))
        track.detected(sighting.box, colours, frame.clock_s)
        return track

    def _follow(self, scene: Scene, expected: dict[Track, Sighting]) -> dict[Track, Sighting]:
        """Add those to the scene who are still where they were expected, and return them."""
        followed = {}
        everybody = [*scene.people.values(), *expected.values()]
        crowd = Crowd(np.reshape([each.box for each in everybody], (-1, 4)), everybody)
        for track, guess in sorted(expected.items(), key=lambda pair: -pair[1].box[3]):  # the nearest first
            if (sighting := self._still_there(scene, track, guess, crowd)) and not _is_taken(sighting, scene):
                followed[track] = scene.people[track] = sighting
        return followed

    def _still_there(self, scene: Scene, track: Track, guess: Sighting, crowd: Crowd) -> Sighting | None:
        """A face is proof enough. Without one, the box must be the person's alone and have their colours."""
        frame = scene.frame
        sighting = self._finder.again(frame, guess, crowd) if guess.face else None
        if guess.face and (sighting is None or sighting.face):
            return sighting
        others = [other.box for other in scene.people.values()]
        doubled = others and (boxes.iou(guess.box, np.array(others)) > SAME_BOX_IOU).any()
        if doubled or not track.looks_like(frame.picture, guess.box):
            return None
        sighting = sighting or self._finder.again(frame, guess, crowd)
        # At the picture's edge, flow holds on to the background that somebody has just left.
        return sighting if sighting and (sighting.has_landmarks or not guess.is_at_edge(frame.camera)) else None

    def _spread_corrections(self, scene: Scene, expected: dict[Track, Sighting]) -> None:
        """Flow drifts. Share what a key frame shows of that among the frames that had only flow to go by."""
        for track in [track for track in expected if track in scene.people and not expected[track].face]:
            guess, found = expected[track], scene.people[track]
            for earlier in reversed(self._past) if found.has_landmarks and guess.pose_age_s else ():
                if not (carried := earlier.people.get(track)) or not 0 < carried.pose_age_s < guess.pose_age_s:
                    break
                share = carried.pose_age_s / guess.pose_age_s
                carried = moved(
                    carried, share * (found.head - guess.head)[:2], (found.head[2] / guess.head[2]) ** share
                )
                earlier.people[track] = replace(
                    carried, box=earlier.people[track].box + share * (found.box - guess.box)
                )

    def _fill_back(self, scene: Scene) -> None:
        """Follow those who were not in the last frame backwards, to where they came into view."""
        later, people = scene, scene.people
        for earlier in reversed(self._past):
            missing = {track: sighting for track, sighting in people.items() if track not in earlier.people}
            expected = self._carry(later, earlier, missing)
            if not expected:
                break
            for track in [track for track in expected if len(track.detections) == 1]:
                if self._join(track, expected[track], earlier, scene):
                    del expected[track]
            later, people = earlier, self._follow(earlier, expected)

    def _join(self, new: Track, guess: Sighting, earlier: Scene, scene: Scene) -> bool:
        """If a new track leads back to where an old one ended, make it go on with the old one."""
        since = [each for each in (*self._past, scene) if each.frame.index > earlier.frame.index]
        for old, sighting in earlier.people.items():
            ended = old in self._tracks and not any(old in each.people for each in since)
            if ended and boxes.iou(guess.box, sighting.box) > 0.4 and old.colours @ new.colours > LEAST_JOINED_LIKENESS:
                for each in since:
                    each.people[old] = each.people.pop(new)
                old.detected(scene.people[old].box, new.colours, scene.frame.clock_s)
                self._tracks.remove(new)
                return True
        return False


def _fitted(guess: Sighting, box: Boxes) -> Sighting:
    """Somebody far away was carried by flow alone, so the top of the detected box is the better guide."""
    shift = np.array([boxes.centre(box)[0] - boxes.centre(guess.box)[0], box[1] - guess.box[1]])
    return replace(moved(guess, shift) if guess.is_far else guess, box=box)


def _is_taken(sighting: Sighting, scene: Scene) -> bool:
    """Tell whether somebody in the scene already has this head."""
    u, v, size = sighting.head.tolist()
    others = (other.head.tolist() for other in scene.people.values())
    return any(math.hypot(u - x, v - y) < 0.4 * min(size, theirs) for x, y, theirs in others)
