"""Where a target is, from what the scene file says of it. Raises ValueError with the cause."""

import cv2
import numpy as np

from eyeline.attention.shapes import CORNERS, frame_of, target_at
from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Floats, Pixels, Points
from eyeline.geometry.camera import Camera, project, unproject
from eyeline.geometry.depth import sample_depth
from eyeline.geometry.directions import normalise, rotation_about
from eyeline.io.scene_file import TargetEntry
from eyeline.structures.targets import Target

Pose = tuple[Points, Floats, Floats]
"""A centre, axes and a size."""
MOST_MISFIT = 0.1
"""How far corners may lie from a true rectangle's, over its diagonal."""
MOST_PICTURE_MISFIT = 0.04
REGION_SAMPLES, LEAST_MEASURED_SHARE = 32, 0.2


def placed(name: str, entry: TargetEntry, pose: Pose) -> Target:
    centre, axes, size = pose
    size, radius = (np.zeros(3), entry.radius) if entry.type == "point" else (size, 0.0)
    return target_at(
        name, entry.type, centre, axes, size, radius=radius, resolution=entry.resolution, region=entry.region
    )


def by_coordinates(entry: TargetEntry, up: Points) -> Pose:
    if entry.corners is None:
        turn = rotation_about(up * np.radians(entry.turn_deg))
        return np.array(entry.position or (0.0, 0, 0)), turn.T, np.array(entry.size or (0.0, 0, 0))
    corners = np.array(entry.corners)
    centre, axes, size = frame_of(corners)
    misfit = np.linalg.norm(centre + (CORNERS[:, :2] * size) @ axes[:2] - corners, axis=1).max()
    if size.min() < 1e-3 or misfit > MOST_MISFIT * np.linalg.norm(size):
        raise ValueError("the corners are not a rectangle's; give top left, top right, bottom right, bottom left")
    return centre, axes, size


def by_camera_offset(entry: TargetEntry) -> Pose:
    """The offset is to the right, up and forwards from the middle of the top edge, as the screen's user sees it."""
    assert entry.camera_offset and entry.size
    tilt = rotation_about(np.radians([entry.camera_tilt_deg, 0, 0]))
    axes = np.diag([-1.0, 1, -1]) @ tilt.T
    right, up, forwards = [*entry.camera_offset, 0.0][:3]
    return np.array([-right, up + entry.size[1] / 2, forwards]) @ axes, axes, np.array(entry.size)


def by_picture_corners(entry: TargetEntry, camera: Camera) -> Pose:
    pixels, size = np.array(entry.corners_px), np.array(entry.size)
    if not cv2.isContourConvex(pixels.astype(np.float32)) or cv2.contourArea(pixels.astype(np.float32)) < 16:
        raise ValueError("corners_px must go round it: top left, top right, bottom right, bottom left")
    rays, model = unproject(pixels, camera), CORNERS * np.append(size, 0)
    plane = np.ascontiguousarray(rays[:, :2] / rays[:, 2:])
    _, turn, centre = cv2.solvePnP(model, plane, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP)
    axes, middle = rotation_about(np.asarray(turn, float)).T, np.ravel(centre).astype(float)
    misfit = np.linalg.norm(project(middle + model @ axes, camera) - pixels, axis=1).max()
    if not misfit <= MOST_PICTURE_MISFIT * np.linalg.norm(pixels[2] - pixels[0]):
        raise ValueError(f"the corners miss a rectangle of that size by {misfit:.0f} px; check the size and the camera")
    return middle, axes, size


def by_region(entry: TargetEntry, camera: Camera, depth: Floats) -> Pose:
    """A flat target takes the plane of most of its region. Anything else takes the distance of its middle."""
    region: Boxes = np.array(entry.region)
    flat = entry.type in ("screen", "rectangle")
    inner = boxes.around(boxes.centre(region), boxes.size(region) * (0.9 if flat else 0.5))
    pixels: Pixels = np.dstack(np.meshgrid(*np.linspace(inner[:2], inner[2:], REGION_SAMPLES).T)).reshape(-1, 2)
    rays, z = unproject(pixels, camera), sample_depth(depth, pixels, camera)
    if np.isfinite(z).mean() < LEAST_MEASURED_SHARE:
        raise ValueError("the first frame has almost no depth in its region")
    points = (rays / rays[:, 2:] * z[:, None])[np.isfinite(z)]
    centre: Points = np.median(points, axis=0)
    normal = normalise(centre)
    kept = points[np.abs(points[:, 2] - centre[2]) <= np.quantile(np.abs(points[:, 2] - centre[2]), 0.6)]
    for _ in range(4 * flat):  # somebody may stand before part of it
        centre = kept.mean(axis=0)
        normal = np.linalg.svd(kept - centre, full_matrices=False)[2][2]
        away = np.abs((points - centre) @ normal)
        kept = points[away <= np.quantile(away, 0.6)]
    outline = unproject(boxes.corners(region), camera)
    centre, axes, size = frame_of(outline * (centre @ normal / (outline @ normal))[:, None])
    if flat:
        return centre, axes, np.array(entry.size or size)
    size = np.array(entry.size or np.append(size, size.min()))
    return centre + axes[2] * (size[2] / 2 if entry.type == "box" else 0), axes, size
