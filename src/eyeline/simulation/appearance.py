"""A random person's skin, eyes, hair and clothes."""

import colorsys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

import numpy as np

from eyeline.geometry.arrays import Flags, Floats
from eyeline.geometry.directions import normalise
from eyeline.simulation.assets import Assets, BaseBody, sample_texture, textures_in
from eyeline.simulation.body import Body
from eyeline.simulation.meshes import Proxy
from eyeline.simulation.parts import Material, Part, Shading
from eyeline.simulation.rotations import ease

Choice = TypeVar("Choice")

# Colours are linear RGB.
SKIN_BY_MELANIN = np.array([[0.58, 0.37, 0.29], [0.46, 0.26, 0.17], [0.25, 0.125, 0.07], [0.08, 0.042, 0.028]])
HAIR_COLOURS = np.array(
    [[0.011, 0.01, 0.009], [0.035, 0.022, 0.015], [0.09, 0.052, 0.028], [0.36, 0.25, 0.13], [0.2, 0.07, 0.03]]
)
GREY_HAIR = np.array([0.36, 0.35, 0.33])
IRIS_COLOURS = np.array([[0.025, 0.013, 0.008], [0.09, 0.042, 0.018], [0.13, 0.18, 0.24], [0.12, 0.14, 0.08]])
MALE_HAIR = {"short01": 3, "short02": 3, "short04": 3, "short03": 0.2, "afro": 1, "ponytail": 0.7, "": 2.5}
FEMALE_HAIR = {"bob01": 0.4, "bob02": 0.7, "braid": 1, "long": 3, "ponytail": 3.5, "short0[24]": 1.2, "afro": 1}


def pick[Choice](rng: np.random.Generator, options: Sequence[Choice]) -> Choice:
    return options[int(rng.integers(len(options)))]


def pick_weighted[Choice](rng: np.random.Generator, odds: dict[Choice, float]) -> Choice:
    weights = np.array(list(odds.values()))
    return list(odds)[rng.choice(len(odds), p=weights / weights.sum())]


def dye(rng: np.random.Generator, brightest: float = 0.92) -> Floats:
    """Return a colour that people wear: often dark, and often grey."""
    saturation = rng.uniform(0, 0.85) * (rng.random() < 0.6)
    value = rng.uniform(0.08, 0.25) if rng.random() < 0.35 else rng.uniform(0.15, brightest)
    return np.array(colorsys.hsv_to_rgb(rng.random(), saturation, value)) ** 2


def hair_colour(body: Body, rng: np.random.Generator) -> Floats:
    fair = body.traits.ancestry["caucasian"] > 0.5
    colour = rng.choice(HAIR_COLOURS, p=[0.2, 0.3, 0.25, 0.19, 0.06] if fair else [0.68, 0.23, 0.07, 0.01, 0.01])
    greyness = ease(0.4, 1, body.traits.age) * rng.random()
    return colour * rng.uniform(0.75, 1.3) * (1 - greyness) + GREY_HAIR * greyness


def hair_style(assets: Assets, body: Body, rng: np.random.Generator) -> Proxy | None:
    style = pick_weighted(rng, MALE_HAIR if body.traits.male else FEMALE_HAIR)
    return assets.proxy(pick(rng, assets.names(style))) if style else None


def clothes(assets: Assets, body: Body, rng: np.random.Generator) -> tuple[list[Part], Flags]:
    """Return a suit and shoes, and which of the body's vertices they hide."""
    cut = "male" if body.traits.male or body.traits.age < 0 or rng.random() < 0.6 else "female"
    proxies = [assets.proxy(pick(rng, names)) for names in (assets.suits(cut), assets.names("shoes"))]
    padding_m = rng.uniform(0.005, 0.03) * (cut == "male" and rng.random() < 0.4)
    waist, collar = body.joints[0, 1], body.joints[body.base.index["Neck"], 1]
    parts = []
    for proxy in proxies:
        mesh, vertices = proxy.mesh, proxy.fit(body.neutral)
        texture = pick(rng, textures_in(proxy.folder))
        brightness = (sample_texture(texture, mesh.corner_uv)[:, :3] ** 2).mean(axis=1)
        heights = np.bincount(mesh.pieces, vertices[:, 1]) / np.bincount(mesh.pieces)
        on_top = (heights > waist)[mesh.pieces]
        tint = np.zeros((len(vertices), 4))
        for region, brightest, odds in ((on_top, 0.92, 0.85), (~on_top, 0.5, 0.65)):
            if region.any():
                level = brightness[region[mesh.corner_vertex]].mean() + 0.01
                tint[region] = [*dye(rng, brightest) / level, rng.random() < odds]
        coat = on_top * ease(collar + 0.05, collar - 0.1, vertices[:, 1]) * padding_m
        vertices = vertices + mesh.normals(vertices) * coat[:, None]
        parts.append(Part(mesh, Material(Shading.CLOTH, texture), vertices, tint, _weights(proxy, body.base)))
    return parts, proxies[0].hides | proxies[1].hides


def skin(assets: Assets, body: Body, hair: Floats, bald: bool, hidden: Flags, rng: np.random.Generator) -> Part:
    base, traits = body.base, body.traits
    age = "young" if traits.age < 0.35 else "middleage" if traits.age < 0.7 else "old"
    shade, sex = "dark" if traits.ancestry["african"] > 0.5 else "light", "male" if traits.male else "female"
    texture = pick(rng, assets.skins(f"{age}_{shade}skinned_{sex}") or assets.skins(""))
    tone = np.array([np.interp(traits.melanin, [0, 0.3, 0.6, 1], np.log(shades)) for shades in SKIN_BY_MELANIN.T])

    x, y, z = _from_the_eyes(base).T
    x = np.abs(x)
    forehead_and_cheeks = ((abs(y - 0.045) < 0.01) & (z > 0)) | ((abs(y + 0.035) < 0.012) & (x > 0.038) & (z > -0.02))
    texels = sample_texture(texture, base.mesh.corner_uv[forehead_and_cheeks[base.mesh.corner_vertex]])
    gain = np.exp(tone + rng.normal(0, 0.025, 3)) / np.median(texels[:, :3] ** 2, axis=0)

    receding = rng.uniform(0, 0.06) * (bald and rng.random() < 0.5)
    hairline = np.interp(z, [-0.13, -0.09, -0.075, -0.045, -0.02, 0.02], [-0.06, -0.045, 0.025, 0.02, 0.06, 0.07])
    scalp = ease(-0.005, 0.008, y - hairline) * ease(0.3, 0.8, base.weights[:, base.index["Head"]])
    stubble = scalp * (rng.uniform(0.1, 1.4) if bald else 1.0) * ease(0.16, 0.12, y + z * 0.4 + receding * 2.5)
    if traits.male and traits.age >= 0 and rng.random() < 0.5:
        beard_line = np.interp(x, [0, 0.025, 0.045, 0.07], [-0.05, -0.053, -0.057, -0.015])
        jaw = ease(0.002, -0.008, y - beard_line) * ease(-0.075, -0.06, z) * ease(-0.135, -0.115, y)
        stubble = np.maximum(stubble, jaw * (1 - base.lips) * rng.uniform(0.2, 1.2))
    # The textures have eyeliner and shadow painted in, where a real lower lid has a pale rim.
    bare = ease(0.026, 0.018, np.hypot(x - 0.031, y)) * ease(0.004, 0, y) * (z > -0.01) * rng.beta(2, 0.7)
    return Part(
        base.mesh,
        Material(Shading.SKIN, texture, (rng.uniform(0.03, 0.14), rng.uniform(15, 40)), hair),
        body.vertices,
        np.column_stack([np.tile(gain, (len(x), 1)), stubble - bare]),
        base.weights,
        triangles=base.mesh.triangles[~hidden[base.mesh.faces].all(axis=1)],
        morphs=body.morphs,
        daylight=np.maximum(_face_daylight(base), 0.85 * bare),
    )


def eyes(assets: Assets, body: Body, rng: np.random.Generator) -> Part:
    proxy = assets.proxy("high-poly")
    fitted = proxy.fit(body.neutral)
    is_right = fitted[:, 0] < 0
    centres = body.eyeballs[is_right.astype(int)]
    outwards = normalise(fitted - centres)
    fair = body.traits.ancestry["caucasian"] > 0.6
    iris = rng.choice(IRIS_COLOURS, p=[0.2, 0.3, 0.32, 0.18] if fair else [0.7, 0.3, 0, 0])
    # The tint of an eye holds the iris's radius in metres, the pupil's share of it, and the white's brightness.
    look = [rng.uniform(0.0056, 0.0066), rng.uniform(0.22, 0.6), rng.uniform(0.28, 0.85)]
    shells = proxy.mesh.pieces[proxy.mesh.faces[:, 0]]
    return Part(
        proxy.mesh,
        Material(Shading.EYE, None, (2.0, 300), iris * rng.uniform(0.6, 1.6), small=True),
        centres + outwards * body.eyeball_radius,
        np.column_stack([np.tile(look, (len(fitted), 1)), is_right]),
        np.eye(len(body.joints))[body.base.index["Head"]],
        normals=outwards,
        triangles=proxy.mesh.triangles[shells % 2 == 0],  # each ball has a second, transparent shell
        daylight=0.85
        - rng.uniform(0.1, 0.55) * ease(0, 0.4, outwards[:, 1])
        - 0.25 * ease(0.4, 0.9, abs(outwards[:, 0])),
    )


def teeth(assets: Assets, body: Body) -> Part:
    proxy = assets.proxy("teeth_base")
    material = Material(Shading.CLOTH, textures_in(proxy.folder.parent)[0], small=True)
    vertices, weights = proxy.fit(body.vertices), _weights(proxy, body.base)
    front = (vertices[proxy.mesh.faces[:, 0], 2] > vertices[:, 2].max() - 0.012).nonzero()
    part = Part(proxy.mesh, material, vertices, np.zeros(4), weights, daylight=0.45)
    return replace(part, triangles=proxy.mesh.triangles[front], morphs=_morphs(proxy, body))


def brows_and_lashes(assets: Assets, body: Body, colour: Floats, rng: np.random.Generator) -> list[Part]:
    """Real lower lashes barely show. A model that expects the stock ones' mascara reads real eyes as raised."""

    def fine_hair(pattern: str, darkness: float) -> Part:
        proxy = assets.proxy(pick(rng, assets.names(pattern)))
        part = strands(proxy, body, colour * darkness)
        return replace(part, material=replace(part.material, gloss=(0.0, 1.0), small=True), morphs=_morphs(proxy, body))

    lashes = fine_hair("eyelashes01" if body.traits.male or rng.random() < 0.5 else "eyelashes", 0.15)
    assert lashes.triangles is not None and lashes.morphs is not None
    drop = -lashes.morphs[0, lashes.mesh.corner_vertex[lashes.triangles], 1]
    is_upper = drop.reshape(len(drop), -1).mean(axis=1) > 0.15 * drop.max()  # those that a blink lowers
    return [
        fine_hair("eyebrow", 0.55),
        *(
            replace(
                lashes, triangles=lashes.triangles[chosen], material=replace(lashes.material, accent=np.full(3, sheer))
            )
            for chosen, sheer in ((is_upper, rng.uniform(0, 0.6)), (~is_upper, rng.beta(3, 0.8)))
        ),
    ]


def strands(proxy: Proxy, body: Body, colour: Floats, volume: float = 0.0, shine: float = 0.0) -> Part:
    """Return hair, its triangles sorted outwards so that they blend from any side."""
    vertices, centre = proxy.fit(body.vertices), body.head_centre
    offsets = vertices - centre
    offsets[:, 1] = np.maximum(offsets[:, 1], 0)
    vertices = vertices + offsets * volume
    outwards, normals = normalise(offsets), proxy.mesh.normals(vertices)
    normals = normalise(normals * np.sign((normals * outwards).sum(axis=1, keepdims=True)) + outwards)
    texture = textures_in(proxy.folder)[0]
    texels = sample_texture(texture, np.mgrid[0:1:40j, 0:1:40j].reshape(2, -1).T)
    level = np.average((texels[:, :3] ** 2).mean(axis=1), weights=texels[:, 3] + 1e-6) + 0.003
    depth = np.linalg.norm((vertices[proxy.mesh.faces].mean(axis=1) - centre) * (1, 0.6, 0.85), axis=1)
    material, tint = Material(Shading.HAIR, texture, (shine, 28)), np.append(colour / level, 1)
    triangles = proxy.mesh.triangles[np.argsort(depth)]
    return Part(proxy.mesh, material, vertices, tint, _weights(proxy, body.base), normals, triangles, daylight=0.85)


def _weights(proxy: Proxy, base: BaseBody) -> Floats:
    return proxy.binding @ base.weights


def _morphs(proxy: Proxy, body: Body) -> Floats:
    return np.stack([proxy.binding @ morph for morph in body.morphs])


def _from_the_eyes(base: BaseBody) -> Floats:
    vertices = base.mesh.vertices
    return vertices - vertices[base.groups["joint-l-eye"]].mean(axis=0) * (0, 1, 1)


@cache
def _face_daylight(base: BaseBody) -> Floats:
    """Ambient occlusion of the base head, with each vertex as a small disc. Every face shares it."""
    vertices, discs = base.mesh.vertices, base.mesh.area_vectors(base.mesh.vertices)
    normals, areas = normalise(discs), np.linalg.norm(discs, axis=1)
    head = np.flatnonzero((_from_the_eyes(base)[:, 1] > -0.2) & (areas > 0))
    daylight = np.ones(len(vertices))
    for block in np.array_split(head, 32):
        offsets = (vertices[head] - vertices[block, None]).astype(np.float32)
        squared = (offsets**2).sum(axis=-1) + 1e-9
        above = np.einsum("bhc,bc->bh", offsets, normals[block]).clip(0)
        facing = (-np.einsum("bhc,hc->bh", offsets, normals[head])).clip(0)
        blocked = (above * facing / squared * areas[head] / (np.pi * squared + areas[head])).sum(axis=1)
        daylight[block] = 1 - np.minimum(1.15 * blocked, 0.8)
    return daylight
