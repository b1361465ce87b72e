"""The example scene, written in the formats of GAFA and Gaze360. No geometry here comes from the library."""

import json
import pickle

import av
import numpy as np
import PIL.Image
import scipy.io
from metrics import read_csv, vector

GAFA_FOCAL, GAFA_CENTRE = np.array([1423.79, 1427.31]), np.array([1307.92, 1015.34])
SITTER = "1"
"""Sits about 20 degrees off the camera's axis."""


class Room:
    def __init__(self, examples):
        self.video, self.camera_file = examples / "room.mp4", examples / "room.json"
        camera = json.loads(self.camera_file.read_text())
        self.focal, self.centre = np.array([camera["fx"], camera["fy"]]), np.array([camera["cx"], camera["cy"]])
        with av.open(self.video) as container:
            self.pictures = [frame.to_image() for frame in container.decode(video=0)]
        self.rows = {(row["person"], int(row["frame"])): row for row in read_csv(examples / "room.csv")}

    def gaze(self, person, frame):
        return vector(self.rows[person, frame], "gaze")

    def ray(self, person, frame):
        ray = np.append((self.numbers(person, frame, "u", "v") - self.centre) / self.focal, 1)
        return ray / np.linalg.norm(ray)

    def numbers(self, person, frame, *columns):
        return np.array([float(self.rows[person, frame][column]) for column in columns])

    def boxes(self, person, frame):
        """Return the head's and the body's corners, each (2, 2)."""
        *centre, size = self.numbers(person, frame, "u", "v", "head_px")
        body = self.numbers(person, frame, "box_left", "box_top", "box_right", "box_bottom").reshape(2, 2)
        return (np.array(centre) + np.array([[-0.5], [0.5]]) * size).round(), body.round()

    def crop(self, frame, corners):
        return self.pictures[frame].crop(corners.ravel().tolist())

    def write_labels(self, path, people, frames, file=None):
        lines = ["file,frame,person,u,v,gaze_x,gaze_y,gaze_z"]
        for person, frame in ((person, frame) for person in people for frame in frames):
            numbers = *self.numbers(person, frame, "u", "v"), *self.gaze(person, frame)
            lines.append(",".join(map(str, (file or self.video, frame, person, *numbers))))
        path.write_text("\n".join(lines) + "\n")
        return path


def write_gafa(room, folder):
    """The library's session is packed, as GAFA's own script leaves it. Frame 24 is missing from each."""
    for session, person, packed in (
        ("lab/1013_1", "2", False),
        ("kitchen/1022_4", "3", True),
        ("lab/1013_2", SITTER, False),
        ("library/1029_2", SITTER, True),
        ("lab/unlisted", SITTER, False),
    ):
        (camera := folder / session / "Camera_1_0").mkdir(parents=True)
        frames = [frame for frame in range(43) if frame != 24]
        corners = np.array([room.boxes(person, frame) for frame in frames])
        crops = {
            f"{100 + frame:06}.jpg": room.crop(frame, body).resize((192, 256))
            for frame, (_, body) in zip(frames, corners, strict=True)
        }
        corners = (corners - 0.5 - room.centre) / room.focal * GAFA_FOCAL + GAFA_CENTRE
        heads, bodies = ([(*low, *(high - low)) for low, high in corners[:, part]] for part in (0, 1))
        keypoints = np.zeros((len(frames), 25, 2))
        keypoints[:, 9] = corners[:, 1].mean(axis=1)  # the right hip
        fields = {"index": [100 + frame for frame in frames], "head_bb": heads, "body_bb": bodies}
        fields |= {"gazes": np.array([room.gaze(person, frame) for frame in frames]), "keypoins": keypoints}
        (camera / "annotation.pickle").write_bytes(pickle.dumps(fields | {"R_cam": np.eye(3)}))
        for name, crop in crops.items():
            crop.save(camera / name, quality=95)
        if packed:
            (camera / "image.pickle").write_bytes(pickle.dumps({name: PIL.Image.open(camera / name) for name in crops}))
            for name in crops:
                (camera / name).unlink()
    return folder


def write_gaze360(room, folder):
    rows = []
    for recording, person, split in ((0, "2", 0), (0, "3", 1), (1, SITTER, 2)):
        for frame in range(20):
            forwards = room.ray(person, frame)
            left = np.cross([0, -1, 0], forwards)
            left /= np.linalg.norm(left)
            axes = np.array([left, np.cross(forwards, left), forwards])
            assert axes[0, 0] < 0 and axes[1, 1] < 0
            row = {"recording": recording, "frame": frame, "ts": frame / 20, "person_identity": int(person)}
            row |= {"gaze_dir": axes @ room.gaze(person, frame), "split": 3 if frame == 10 else split}
            for part, corners in zip(("head", "body"), room.boxes(person, frame), strict=True):
                path = folder / f"imgs/rec_{recording:03}/{part}/{int(person):06}/{frame:06}.jpg"
                path.parent.mkdir(parents=True, exist_ok=True)
                room.crop(frame, corners).save(path, quality=95)
                # Enlarged and moved, to lie in a picture of its size.
                box = np.array([2 * corners[0] + 500, 2 * (corners[1] - corners[0])])
                row[f"person_{part}_bbox"] = (box / (3382, 4096)).ravel()
            rows.append(row)
    rows.sort(key=lambda row: row["frame"])
    fields = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    scipy.io.savemat(folder / "metadata.mat", fields | {"recordings": np.array(["rec_000", "rec_001"], object)})
    return folder
