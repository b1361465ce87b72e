"""A random person's shape and skeleton, at rest."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from eyeline.geometry.arrays import Floats, Points
from eyeline.simulation.assets import Assets, BaseBody
from eyeline.simulation.rotations import ease, swing, turn

CHILD_SHARE = 0.12
YEARS_BY_AGE = {-2: 0.3, -1.65: 2, -1: 10, 0: 22, 1: 80}
"""MakeHuman's baby is -2, its child -1, its young adult 0 and its old one 1. Children's years follow from height."""
BODY_SCALE, HEAD_SCALE = 1.035, np.array([1.06, 1.0, 1.0])
"""MakeHuman's adults are short and their eyes close-set. These give 1.69 m, and pupils 63 mm apart."""
EYE_PIVOT_M = 0.012
"""A real eye turns about a point this far behind its front. MakeHuman's ball is larger."""
PUPIL_OFFSET_M = (0.0003, 0.0007)
"""Outwards and upwards. With these, the landmark model finds pupils between the corners where it finds real ones."""
LEVEL = turn(0, -8)
"""The axes of a head that is held level. MakeHuman's at rest has its chin tucked in."""
HEAD_CENTRE = np.array([0.0, 0.0, -0.3])
"""From the midpoint of the eyes, in head sizes."""
EXPRESSIONS = (
    # face units, share of people, greatest amount
    (("mouthSmileLeft", "mouthSmileRight", "cheekSquintLeft", "cheekSquintRight"), 0.35, 0.85),
    (("browInnerUp", "browOuterUpLeft", "browOuterUpRight"), 0.25, 0.7),
    (("browDownLeft", "browDownRight"), 0.2, 0.6),
    (("eyeSquintLeft", "eyeSquintRight"), 0.25, 0.7),
    (("eyeWideLeft", "eyeWideRight"), 0.7, 0.7),
    (("mouthUpperUpLeft", "mouthUpperUpRight", "mouthLowerDownLeft", "mouthLowerDownRight"), 0.2, 0.6),
    (("mouthPressLeft", "mouthPressRight"), 0.2, 0.7),
)
LID_UNITS = ("eyeBlink", "eyeLookUp", "eyeLookDown")


@dataclass(frozen=True)
class Traits:
    male: bool
    age: float
    """On the scale of `YEARS_BY_AGE`."""
    ancestry: dict[str, float]
    melanin: float
    """0 for the lightest skin and 1 for the darkest."""

    @property
    def years(self) -> float:
        return float(np.interp(self.age, [*YEARS_BY_AGE], [*YEARS_BY_AGE.values()]))


@dataclass(frozen=True)
class Body:
    base: BaseBody
    traits: Traits
    neutral: Points
    """Every vertex, before the expression."""
    vertices: Points
    morphs: Floats
    """(4, vertices, 3): lids shut, raised and lowered, and the jaw open."""
    joints: Points
    bone_vectors: Floats
    to_t_pose: Floats
    eyeballs: Points
    """The centres of the left and the right ball."""
    eyeball_radius: float
    pupil_offset: Floats
    """Outwards and upwards from the front of the ball, in metres: no two eyes sit alike between their lids."""
    head_size: float
    """From chin to crown, in metres."""

    @property
    def pivots(self) -> Points:
        pupils = self.eyeballs + np.append(self.pupil_offset, self.eyeball_radius) * ((1, 1, 1), (-1, 1, 1))
        return pupils - EYE_PIVOT_M * LEVEL[:, 2]

    @property
    def height_m(self) -> float:
        return float(np.ptp(self.neutral[self.base.groups["body"], 1]))

    @property
    def head_centre(self) -> Points:
        return self.pivots.mean(axis=0) + EYE_PIVOT_M * LEVEL[:, 2] + HEAD_CENTRE * self.head_size


def random_body(assets: Assets, rng: np.random.Generator, years: float | None = None) -> Body:
    base = assets.base
    age = -rng.uniform(0.5, 1.85) if rng.random() < CHILD_SHARE else rng.random() ** 1.5
    if years is not None:
        age = float(np.interp(years, [*YEARS_BY_AGE.values()], [*YEARS_BY_AGE]))
    ancestry = dict(zip(("african", "asian", "caucasian"), rng.dirichlet([0.3, 0.3, 0.5]), strict=True))
    melanin = 0.85 * ancestry["african"] + 0.2 * ancestry["asian"] + rng.normal(0.06, 0.12)
    traits = Traits(bool(rng.random() < 0.5), age, ancestry, melanin)
    neutral = base.mesh.vertices + base.morph(_build(traits, rng) | _features(base, rng))
    neutral *= rng.normal(BODY_SCALE, 0.025)
    eyes = np.array([neutral[base.groups[f"joint-{side}-eye"]].mean(axis=0) for side in "lr"])
    in_head = ease(-0.2, -0.1, neutral[:, 1:2] - eyes[0, 1])
    neutral += in_head * (neutral - eyes.mean(axis=0)) * (HEAD_SCALE - 1)
    eyes[:, 0] *= HEAD_SCALE[0]

    expression: dict[str, float] = {}
    for units, share, most in EXPRESSIONS:
        expression |= dict.fromkeys(units, rng.uniform(0, most) * (rng.random() < share))
    lids = [base.morph({f"{unit}Left": 1, f"{unit}Right": 1}) for unit in LID_UNITS]
    shapes = np.stack([base.morph(expression), *lids, base.morph({"jawOpen": 1})])
    # The balls stay where they are: the shader draws the iris on them.
    shapes[:, np.concatenate([base.groups["helper-l-eye"], base.groups["helper-r-eye"]])] = 0

    ends = np.array([[neutral[anchor].mean(axis=0) for anchor in bone] for bone in base.bone_ends])
    bone_vectors = ends[:, 1] - ends[:, 0]
    skull = neutral[base.mesh.corner_vertex]
    skull = skull[base.weights[base.mesh.corner_vertex, base.index["Head"]] > 0.9]
    return Body(
        base=base,
        traits=traits,
        neutral=neutral,
        vertices=neutral + shapes[0],
        morphs=shapes[1:],
        joints=ends[:, 0],
        bone_vectors=bone_vectors,
        to_t_pose=_to_t_pose(base, bone_vectors),
        eyeballs=eyes,
        eyeball_radius=_eyeball_radius(assets.proxy("high-poly").fit(neutral), eyes),
        pupil_offset=rng.normal(PUPIL_OFFSET_M, 0.00025),
        head_size=float(np.ptp(skull[:, 1])),
    )


def _eyeball_radius(balls: Points, centres: Points) -> float:
    distances = np.linalg.norm(balls[:, None] - centres, axis=-1).min(axis=1)
    return 0.975 * float(np.median(distances))  # just inside the lids


def _build(traits: Traits, rng: np.random.Generator) -> dict[str, float]:
    """Return the macro targets for sex, age, ancestry, muscle and weight."""

    def three_way(value: float) -> dict[str, float]:
        return {"min": max(-value, 0), "average": 1 - abs(value), "max": max(value, 0)}

    maleness = rng.uniform(0.8, 1) if traits.male else rng.uniform(0, 0.2)
    sexes = {"male": maleness, "female": 1 - maleness}
    stages = zip(("baby", "child", "young", "old"), range(-2, 2), strict=True)
    ages = {stage: max(1 - abs(traits.age - at), 0) for stage, at in stages}
    muscle, weight = three_way(rng.uniform(-0.6, 0.5)), three_way(rng.uniform(-0.5, 1))
    amounts = {"stomach/stomach-pregnant-incr": rng.uniform(0, 0.4) * weight["max"] * (traits.age >= 0)}
    for sex, age in product(sexes, ages):
        share = sexes[sex] * ages[age]
        for origin, part in traits.ancestry.items():
            amounts[f"macrodetails/{origin}-{sex}-{age}"] = share * part
        for tone, mass in product(muscle, weight):
            name = f"macrodetails/universal-{sex}-{age}-{tone}muscle-{mass}weight"
            amounts[name] = share * muscle[tone] * weight[mass]
    return amounts


def _features(base: BaseBody, rng: np.random.Generator) -> dict[str, float]:
    amounts = {}
    for slider in base.face_sliders:
        name = slider[rng.integers(len(slider))]
        spread = 0.13 if "head-scale" in name or "trans" in name else 0.27
        amounts[name] = amounts[name.replace("/l-", "/r-")] = min(abs(rng.normal(0, spread)), 0.65)
    for side in "lr":  # MakeHuman's eyes are a little small
        amounts[f"eyes/{side}-eye-scale-decr"] = 0
    amounts["eyes/l-eye-scale-incr"] = amounts["eyes/r-eye-scale-incr"] = rng.uniform(0, 0.6)
    return amounts


def _to_t_pose(base: BaseBody, bone_vectors: Floats) -> Floats:
    """Return each bone's rotation from MakeHuman's A-pose to the motion capture's T-pose."""
    rotations = np.tile(np.eye(3), (len(base.bones), 1, 1))
    for bone, name in enumerate(base.bones):
        outwards = 1 if name.startswith("L") else -1
        inherited = rotations[base.parents[bone]]
        if name.endswith("Arm"):
            rotations[bone] = swing(inherited @ bone_vectors[bone], np.array([outwards, 0, 0])) @ inherited
        elif name.endswith("Leg"):
            rotations[bone] = swing(bone_vectors[bone], np.array([0.03 * outwards, -1, 0]))
        elif any(part in name for part in ("Hand", "Finger", "Thumb")):
            rotations[bone] = inherited
    return rotations
