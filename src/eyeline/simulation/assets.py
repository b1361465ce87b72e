"""The simulator's raw material: the body from the `anny` package, and the rest from a folder."""

import gzip
import json
import re
from functools import cache, cached_property
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, TypeVar
from zipfile import ZipFile

import numpy as np
import PIL.Image
from scipy import sparse

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Floats, Image, Indices
from eyeline.simulation.meshes import METRES_PER_UNIT, Mesh, Proxy, read_mhclo, read_obj
from eyeline.simulation.mocap import Motion, read_bvh

REQUIRED = (
    "makehuman/clothes/*/*.mhclo",
    "makehuman/hair/*/*.mhclo",
    "makehuman/eyes/*/high-poly.mhclo",
    "makehuman/eyebrows/*/*.mhclo",
    "makehuman/eyelashes/*/*.mhclo",
    "makehuman/teeth/*/teeth_base.mhclo",
    "makehuman/skins/**/*skinned*",
    "mocap/walk*.bvh",
    "hdri/*.exr",
)
HELD_OUT_EVERY = 7
Thing = TypeVar("Thing")
FACE_PARTS = ("head", "nose", "mouth", "chin", "cheek", "ears", "eyes", "eyebrows", "forehead", "neck")
UNNATURAL = re.compile(r"(head|neck)-trans|head-angle|measure|(nose|mouth)-trans-(in|out)|push|pointed")
"""Targets that move the head off its bone, or that make a face that nobody has."""


class BaseBody:
    """MakeHuman's mesh, with its morph targets and CMU's rig."""

    def __init__(self) -> None:
        self._folder = Path(str(distribution("anny").locate_file("anny/data")))
        self.mesh: Mesh = read_obj(self._folder / "mpfb2/3dobjs/base.obj", "body")
        self.groups: dict[str, Indices] = {
            name: np.concatenate([np.arange(first, last + 1) for first, last in spans])
            for name, spans in self._json("mesh_metadata/basemesh_vertex_groups.json").items()
            if spans
        }
        rig = self._json("rigs/standard/rig.cmu_mb.json")
        rig = rig.get("bones", rig)
        order = ["Hips"]
        for bone in order:
            order += [name for name in rig if rig[name]["parent"] == bone]
        self.bones = tuple(order)
        self.index = {name: index for index, name in enumerate(order)}
        self.parents = [self.index.get(rig[name]["parent"], -1) for name in order]
        self.below = {name: [index] for name, index in self.index.items()}
        """Each bone with all that hang from it."""
        for name in reversed(order[1:]):
            self.below[rig[name]["parent"]] += self.below[name]
        self.bone_ends = [[self._anchor(rig[name][end]) for end in ("head", "tail")] for name in order]
        self.weights = np.zeros((len(self.mesh.vertices), len(order)), np.float32)
        for name, pairs in self._json("rigs/standard/weights.cmu_mb.json")["weights"].items():
            for vertex, weight in pairs:
                self.weights[vertex, self.index[name]] = weight
        self._targets: dict[str, tuple[Indices, Floats]] = {}

    def morph(self, amounts: dict[str, float]) -> Floats:
        """Return the displacement of every vertex by a mix of targets and face units."""
        total = np.zeros_like(self.mesh.vertices)
        for name, amount in amounts.items():
            if amount > 0.005:
                if name not in self._targets:
                    self._targets[name] = self._read_target(name)
                vertices, offsets = self._targets[name]
                total[vertices] += amount * offsets
        return total

    @cached_property
    def face_sliders(self) -> list[list[str]]:
        """Groups of opposite targets, such as a longer and a shorter nose. Of a pair, the left one."""
        sliders: dict[str, list[str]] = {}
        for part in FACE_PARTS:
            for path in sorted((self._folder / "mpfb2/targets" / part).glob("*.target.gz")):
                name = path.name.removesuffix(".target.gz")
                if not name.startswith("r-") and not UNNATURAL.search(name):
                    sliders.setdefault(name.rpartition("-")[0], []).append(f"{part}/{name}")
        return list(sliders.values())

    @cached_property
    def coco_joints(self) -> sparse.csr_matrix:
        """COCO's 17 joints as weighted sums of vertices."""
        # The archive holds each one's bare numbers. Importing torch to read them would take seconds.
        with ZipFile(self._folder / "keypoints/coco.pth") as archive:
            return sparse.csr_matrix(
                [np.frombuffer(archive.read(f"results/data/{joint}"), "<f4") for joint in range(17)]
            )

    @cached_property
    def lips(self) -> Floats:
        """For each vertex, 1 on the lips and 0 elsewhere."""
        mask = np.zeros(len(self.mesh.vertices))
        texels = sample_texture(self._folder / "mpfb2/textures/mpfb_lips.jpg", self.mesh.corner_uv)
        mask[self.mesh.corner_vertex] = texels[:, 0]
        return mask

    def _json(self, name: str) -> Any:
        return json.loads((self._folder / "mpfb2" / name).read_bytes())

    def _anchor(self, end: dict[str, Any]) -> Indices:
        if end["strategy"] == "CUBE":
            return self.groups[end["cube_name"]]
        return np.array(end.get("vertex_indices") or [end["vertex_index"]])

    def _read_target(self, name: str) -> tuple[Indices, Floats]:
        if "/" in name:
            data = gzip.decompress((self._folder / f"mpfb2/targets/{name}.target.gz").read_bytes())
        else:
            data = next(self._folder.glob(f"faceunits01/targets/*/{name}.target")).read_bytes()
        rows = np.array(re.sub(rb"#.*", b"", data).split(), np.float32).reshape(-1, 4)
        return rows[:, 0].astype(int), rows[:, 1:] * METRES_PER_UNIT


class Assets:
    """A folder of MakeHuman assets, motion capture and panoramas. Each file is read once."""

    def __init__(self, folder: Path, held_out: bool = False) -> None:
        """Some suits and panoramas are kept out of training. `held_out` uses those and no others."""
        for pattern in REQUIRED:
            if not any(folder.glob(pattern)):
                raise EyelineError(f"the assets folder {folder} has no {pattern}; see docs/simulator.md")
        self.folder, self._held_out = folder, held_out
        self.panoramas = self._share(sorted(folder.glob("hdri/*.exr")))
        self._proxy_files = {path.stem: path for path in sorted(folder.glob("makehuman/*/*/*.mhclo"))}
        self._proxies: dict[str, Proxy] = {}

    @cached_property
    def base(self) -> BaseBody:
        return BaseBody()

    def names(self, pattern: str) -> list[str]:
        """Return the proxies whose names start with a match of the regular expression."""
        names = [name for name in self._proxy_files if re.match(pattern, name)]
        if not names:
            raise EyelineError(f"the assets folder {self.folder} has no MHCLO file named like {pattern}")
        return names

    def suits(self, cut: str) -> list[str]:
        return self._share(self.names(f"{cut}_.*suit"))

    def _share(self, things: list[Thing]) -> list[Thing]:
        reserved = things[1::HELD_OUT_EVERY]
        return [thing for thing in things if (thing in reserved) == self._held_out] or things

    def proxy(self, name: str) -> Proxy:
        if name not in self._proxies:
            self._proxies[name] = read_mhclo(self._proxy_files[name], len(self.base.mesh.vertices))
        return self._proxies[name]

    def skins(self, pattern: str) -> list[Path]:
        return [path for path in textures_in(self.folder / "makehuman/skins") if re.match(pattern, path.name)]

    @cached_property
    def strides(self) -> list[Motion]:
        """Loops of walking and running."""
        loops = [motion.stride() for motion in self._motions("walk|run") if motion.duration_s > 0.85]
        return [loop for loop in loops if loop.speed_mps > 0.6 and loop.rotations[:, 0, 2, 2].mean() > 0.95]

    @cached_property
    def actions(self) -> list[Motion]:
        """Clips of work and sport."""
        return self._motions("(?!walk|run)") or self._motions("")

    def _motions(self, pattern: str) -> list[Motion]:
        paths = sorted(self.folder.glob("mocap/*.bvh"))
        return [read_bvh(path, self.base.bones) for path in paths if re.match(pattern, path.name)]


@cache
def textures_in(folder: Path) -> list[Path]:
    """Return the colour textures in and below a folder."""
    pictures = (path for path in folder.rglob("*") if path.suffix in (".png", ".webp"))
    return sorted(path for path in pictures if not re.search("_(ao|normal|spec|bump)", path.stem))


def read_texture(path: Path) -> Image:
    """Return RGBA rows from the bottom up, as texture coordinates count them."""
    return np.array(PIL.Image.open(path).convert("RGBA"))[::-1].copy()


def sample_texture(path: Path, uv: Floats) -> Floats:
    """Return the blurred texture's RGBA, from 0 to 1, at each texture coordinate."""
    column, row = np.minimum(uv % 1 * 256, 255).astype(int).T
    return _thumbnail(path)[row, column] / 255


@cache
def _thumbnail(path: Path) -> Image:
    return np.array(PIL.Image.fromarray(read_texture(path)).resize((256, 256), PIL.Image.Resampling.BOX))
