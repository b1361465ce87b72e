"""Drawing models with OpenGL, without a screen or a graphics card."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import cv2
import moderngl
import numpy as np

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Floats, Image, Points
from eyeline.geometry.camera import Camera, pixels_per_radian, project
from eyeline.simulation.assets import read_texture
from eyeline.simulation.lighting import Lighting
from eyeline.simulation.parts import Model, Shading
from eyeline.simulation.rotations import bearing, turn

SHADOW_VERTEX = """#version 330
uniform mat4 to_clip; in vec3 in_position;
void main() { gl_Position = to_clip * vec4(in_position, 1); }"""


@dataclass(frozen=True)
class Viewpoint:
    """Where a camera stands in the world. The rotation's rows are its axes."""

    position: Points
    rotation: Floats

    @classmethod
    def looking(cls, position: Points, at: Points, roll_deg: float = 0.0) -> Viewpoint:
        yaw, pitch = bearing(at - position)
        return cls(position, (turn(yaw, pitch, roll_deg) * (-1, -1, 1)).T)

    def see(self, points: Points) -> Points:
        """Return the world's points in the camera's frame."""
        return (points - self.position) @ self.rotation.T

    def ball_in_picture(self, centre: Points, diameter_m: float, camera: Camera) -> Floats:
        """Return a ball's centre and diameter in pixels."""
        pixel = project(self.see(centre), camera)
        return np.append(pixel, diameter_m / np.linalg.norm(centre - self.position) * pixels_per_radian(pixel, camera))

    @property
    def matrix(self) -> Floats:
        return np.vstack([np.column_stack([self.rotation, -self.rotation @ self.position]), [0, 0, 0, 1]])


@dataclass
class Drawable:
    """A model in the renderer's memory."""

    model: Model
    vertices: Any
    arrays: dict[Shading | None, Any]
    eye_frames: Floats | None = None

    def move(self, vertices: Floats, eye_frames: Floats | None = None) -> None:
        self.vertices.write(vertices)
        self.eye_frames = eye_frames


class Renderer:
    def __init__(self, shadow_size: int) -> None:
        # Processes divide the work better than the software rasteriser's threads do.
        os.environ.setdefault("LP_NUM_THREADS", "0")
        try:
            self._gl = moderngl.create_standalone_context(backend="egl")
        except Exception as error:
            raise EyelineError(f"rendering needs OpenGL through EGL; see docs/simulator.md ({error})") from error
        shaders = files("eyeline.simulation") / "shaders"
        vertex, fragment = ((shaders / f"surface.{stage}").read_text() for stage in ("vert", "frag"))
        self._programs: dict[Shading | None, Any] = {
            shading: self._gl.program(f"#version 330\n{vertex}", f"#version 330\n#define {shading.name}\n{fragment}")
            for shading in Shading
        }
        for program in self._programs.values():
            program["shadows"] = 1
        self._programs[None] = self._gl.program(SHADOW_VERTEX, "#version 330\nvoid main() {}")
        self._shadow_map = self._gl.depth_texture((shadow_size, shadow_size))
        self._shadow_map.repeat_x = self._shadow_map.repeat_y = False
        self._shadow_target = self._gl.framebuffer(depth_attachment=self._shadow_map)
        self._target: Any = None
        self._textures: dict[Path, Any] = {}

    @contextmanager
    def load(self, model: Model) -> Iterator[Drawable]:
        gl = self._gl
        moving = gl.buffer(reserve=len(model.surface) * 24, dynamic=True)
        fixed, triangles = gl.buffer(model.surface), gl.buffer(model.triangles)
        arrays = {}
        for shading, program in self._programs.items():
            layout = [_layout(program, moving, in_position=3, in_normal=3)]
            layout += [] if shading is None else [_layout(program, fixed, in_uv=2, in_tint=4, in_daylight=1)]
            arrays[shading] = gl.vertex_array(program, layout, triangles)
        try:
            yield Drawable(model, moving, arrays)
        finally:
            for resource in (*arrays.values(), moving, fixed, triangles):
                resource.release()

    def light(self, lighting: Lighting, casters: Sequence[Drawable], centre: Points, radius_m: float) -> None:
        """Set the light, with the shadows that `casters` throw within a ball."""
        lamp = Viewpoint.looking(centre, centre - lighting.key_direction)
        to_shadow = np.diag([1 / radius_m, 1 / radius_m, 1 / (radius_m + 2), 1]) @ lamp.matrix
        self._shadow_target.use()
        self._shadow_target.clear(depth=1.0)
        self._gl.enable_only(moderngl.DEPTH_TEST)
        _set(self._programs[None], to_clip=to_shadow)
        for drawable in casters:
            for material, first, count in drawable.model.batches:
                if not material.small:
                    drawable.arrays[None].render(first=first, vertices=count)
        self._shadow_map.use(1)
        for shading in Shading:
            program = self._programs[shading]
            _set(program, to_shadow=to_shadow, ambient=lighting.ambient)
            _set(program, key_direction=lighting.key_direction, key_colour=lighting.key_colour)

    def draw(
        self,
        drawables: Sequence[Drawable],
        viewpoint: Viewpoint,
        camera: Camera,
        depth_range_m: tuple[float, float],
        oversample: float = 2,
        small_parts: bool = True,
    ) -> Image:
        """Return RGBA, its colours multiplied by alpha."""
        self._size = round(camera.width * oversample), round(camera.height * oversample)
        self._depth_range_m = depth_range_m
        if self._target is None or min(np.subtract(self._target.size, self._size)) < 0:
            side = max(*self._size, 512)
            self._target = self._gl.simple_framebuffer((side, side))
        self._target.use()
        self._target.viewport = (0, 0, *self._size)
        self._target.clear(viewport=self._target.viewport)
        self._gl.front_face = "cw"  # rows run downwards here, which mirrors the winding
        self._gl.blend_func = (
            moderngl.SRC_ALPHA,
            moderngl.ONE_MINUS_SRC_ALPHA,
            moderngl.ONE,
            moderngl.ONE_MINUS_SRC_ALPHA,
        )
        to_clip = _projection(camera, *depth_range_m) @ viewpoint.matrix
        for shading in Shading:
            extra = {
                Shading.HAIR: moderngl.BLEND,
                Shading.SKIN: moderngl.CULL_FACE,
                Shading.EYE: moderngl.CULL_FACE,
            }
            self._gl.enable_only(moderngl.DEPTH_TEST | extra.get(shading, 0))
            program = self._programs[shading]
            _set(program, to_clip=to_clip, viewer=viewpoint.position)
            for drawable in drawables:
                for material, first, count in drawable.model.batches:
                    if material.shading == shading and (small_parts or not material.small or shading == Shading.EYE):
                        _set(
                            program,
                            gloss=material.gloss,
                            accent=material.accent,
                            eye_frames=drawable.eye_frames,
                        )
                        if material.texture:
                            self._texture(material.texture).use(0)
                        drawable.arrays[shading].render(first=first, vertices=count)
        pixels = np.frombuffer(self._target.read(self._target.viewport, components=4), np.uint8)
        picture = pixels.reshape(self._size[1], self._size[0], 4)
        return cv2.resize(picture, (camera.width, camera.height), interpolation=cv2.INTER_AREA)

    def depth(self, camera: Camera) -> Floats:
        """Return the last drawing's z in metres, and 0 where nothing was drawn."""
        near, far = self._depth_range_m
        raw = self._target.read(self._target.viewport, components=1, attachment=-1, dtype="f4")
        stored = np.frombuffer(raw, np.float32).reshape(self._size[::-1])
        stored = cv2.resize(stored, (camera.width, camera.height), interpolation=cv2.INTER_NEAREST_EXACT)
        return np.where(stored < 1, near * far / (far - stored.astype(float) * (far - near)), 0)

    def _texture(self, path: Path) -> Any:
        if path not in self._textures:
            rgba = read_texture(path)
            texture = self._textures[path] = self._gl.texture(rgba.shape[1::-1], 4, rgba)
            texture.build_mipmaps()
            texture.filter = moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR
        return self._textures[path]


def _projection(camera: Camera, near: float, far: float) -> Floats:
    width, height = camera.width, camera.height
    return np.array([
        [2 * camera.fx / width, 0, (2 * camera.cx + 1) / width - 1, 0],
        [0, 2 * camera.fy / height, (2 * camera.cy + 1) / height - 1, 0],
        [0, 0, (far + near) / (far - near), -2 * far * near / (far - near)],
        [0, 0, 1, 0],
    ])  # fmt: skip


def _layout(program: Any, buffer: Any, **sizes: int) -> tuple[Any, ...]:
    """Describe a buffer to a program, skipping the attributes that its compiler dropped."""
    used = [name for name in sizes if program.get(name, None) is not None]
    return (
        buffer,
        " ".join(f"{size}f" if name in used else f"{size}x4" for name, size in sizes.items()),
        *used,
    )


def _set(program: Any, **uniforms: Any) -> None:
    for name, value in uniforms.items():
        if value is not None and program.get(name, None) is not None:
            array = np.asarray(value, np.float32)
            program[name].write((array.swapaxes(-1, -2) if array.ndim > 1 else array).tobytes())
