"""Eyes for the eye network to learn from. Their labels are mostly model labels, and NaN where they are unknown."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mien.faces import Faces
from mien.geometry import Array, affine_side
from mien.imaging.pyramid import Pyramid
from mien.kernels.eyes import EYE_POINTS, EYE_VIEW, eye_affines
from mien.pipeline.model import Model
from mien.training.data import Data, Sample
from mien.training.examples import locate
from mien.training.painted_eyes import paint_eye
from mien.training.portraits import Portrait
from mien.training.progress import progress
from mien.training.reposing import Reposer
from mien.training.settings import EYES

# WFLW's points that make each of `EYE_POINTS`, and its pupils.
WFLW_EYES, WFLW_PUPILS = np.array([[60, 61, 63, 64, 65, 67], [72, 71, 69, 68, 75, 73]]), [96, 97]
# The gap between the lids, as a share of an eye's crop, where the eye counts as quite shut and as wide open.
_GAPS = 0.035, 0.11
# Degrees of yaw up to which the far eye is seen, and from which it is not.
_FAR_EYE = 45, 65
# The brightness just under the eyes, as a share of the nose's, behind dark glasses and without them.
_SHADED = 0.3, 0.5


class Eyes(NamedTuple):
    """The two of one face."""

    kind: str
    picture: Pyramid
    affines: Array
    outlines: Array  # (2, 6, 2)
    irises: Array
    openness: Array
    visible: Array


def label_eyes(rng: Generator, data: Data, model: Model, portraits: list[Portrait]) -> Iterator[Eyes]:
    for name, most in EYES.sets.items():
        for sample, starts in locate(model.finder, data.load("train", name)[:most]):
            yield _from_photo(sample, model.fit(sample.picture, starts))
    reposer = Reposer(data.heads())
    for picture, shape in progress(portraits, "Painting eyes"):
        affine = model.finder.start.align(shape)
        wide_open = (_openness(_affines(model, shape), shape[EYE_POINTS]) == 1).all()
        if wide_open and _shade(picture, affine) > _SHADED[1] and abs(reposer.pose(shape)[0][2]) < _FAR_EYE[0]:
            yield from _made_up(rng, model, reposer, picture.pixels, shape)


def _made_up(rng: Generator, model: Model, reposer: Reposer, grey: Array, shape: Array) -> Iterator[Eyes]:
    """One face blinking, looking down, and looking about."""
    blink, droop = min(rng.uniform(0.2, 1.5), 1), rng.uniform(0.15, 0.55)
    for amount in blink, droop, *[0] * EYES.painted_copies:
        pixels, moved = reposer.move(grey, shape, blink=amount) if amount else (grey.copy(), shape)
        affines, outlines, irises = _affines(model, moved), moved[EYE_POINTS], np.full((2, 2), np.nan)
        if painted := amount != blink:
            irises = np.array([paint_eye(rng, pixels, *eye, amount) for eye in zip(affines, outlines, strict=True)])
        kind, openness = "painted" if painted else "blinking", _openness(affines, outlines)
        yield Eyes(kind, Pyramid(pixels), affines, outlines, irises, openness, np.ones(2))


def _from_photo(sample: Sample, face: Faces) -> Eyes:
    affines, outlines = eye_affines(face.affines, face.shapes, EYE_VIEW), face.shapes[0, EYE_POINTS]
    irises, away = np.full((2, 2), np.nan), face.angles[0, 0] * np.array([-1, 1])
    if sample.set == "pupils":
        points = np.array(sample.face["points"], np.float32)
        irises, given = points[WFLW_PUPILS], points[WFLW_EYES]
    else:
        given = sample.landmarks[EYE_POINTS] if sample.set == "300w" else outlines
    openness, shade = _openness(affines, given), _shade(sample.picture, face.affines[0])
    visible = np.minimum(np.interp(away, _FAR_EYE, (1, 0)), np.interp(shade, _SHADED, (0, 1)))
    if sample.set == "shut":
        given[:, [1, 2]] = given[:, [5, 4]] = 0.3 * given[:, [1, 2]] + 0.7 * given[:, [5, 4]]
        irises, openness, visible = given.mean(1), np.zeros(2), np.interp(away, _FAR_EYE, (1, 0))
    elif sample.set not in ("300w", "pupils"):
        openness[openness < 0.7] = np.nan  # the fit cannot tell a narrow eye from a shut one
    # The landmarks may be somebody else's, or the fit astray.
    astray = np.abs(given - outlines).mean() > 0.2 * affine_side(affines[0]) or face.confidences[0] < 0.5
    seen = (visible > 0.5) & (not astray)
    given, irises = np.where(seen[:, None, None], given, np.nan), np.where(seen[:, None], irises, np.nan)
    visible[(visible > 0) & ((visible < 1) | astray)] = np.nan
    return Eyes(sample.set, sample.picture, affines, given, irises, np.where(seen, openness, np.nan), visible)


def _affines(model: Model, shape: Array) -> Array:
    return eye_affines(model.finder.start.align(shape[None]), shape[None], EYE_VIEW)


def _openness(affines: Array, outlines: Array) -> Array:
    gaps = np.linalg.norm(outlines[:, [1, 2]].mean(1) - outlines[:, [5, 4]].mean(1), axis=1)
    return np.interp(gaps / affine_side(affines), _GAPS, (0, 1))


def _shade(picture: Pyramid, affine: Array) -> float:
    face = picture.crop(affine, 64)
    return max(np.median(face[18:23, 17:27]), np.median(face[18:23, 37:47])) / (
        np.percentile(face[28:38, 20:44], 60) + 4
    )
