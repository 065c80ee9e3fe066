"""Labelled faces as the fit meets them: augmented a little, and seen through the start network's own answer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mien.aam.start import Starts, StartShape
from mien.geometry import Array, apply, compose, invert, square_frame
from mien.imaging.pyramid import Pyramid
from mien.kernels.fit import PATCH
from mien.kernels.frames import into_patch
from mien.training.augmentation import degrade, jitter, log_uniform, occlude, pick
from mien.training.portraits import Portrait
from mien.training.progress import progress

_WIDER = square_frame(0, 0, 1.4)


class Views(NamedTuple):
    """Shapes are flat, in the patches' pixels."""

    patches: Array
    starts: Array
    truths: Array


def augmented(
    rng: Generator, start: StartShape, portrait: Portrait, covers: Sequence[Portrait], strength: float
) -> Portrait:
    """The face at another size, in other light, and sometimes partly hidden."""
    affine = jitter(rng, compose(start.align(portrait.shape), _WIDER), shift=0.02, zoom=0.03, degrees=8, stretch=0.04)
    side = round(log_uniform(rng, 50, 120) if rng.random() < 0.25 * strength else rng.uniform(150, 220))
    crop = portrait.picture.crop(affine, side)
    if rng.random() < 0.25 * strength:
        crop = occlude(
            rng,
            crop,
            pick(rng, covers).picture.crop(square_frame(rng.uniform(30, 200), rng.uniform(30, 200), 60), side),
        )
    return Portrait(Pyramid(degrade(rng, crop, strength)), (apply(invert(affine), portrait.shape) + 0.5) * side - 0.5)


def start_near(rng: Generator, start: StartShape, portrait: Portrait) -> Starts:
    affine = jitter(rng, start.align(portrait.shape), shift=0.03, zoom=0.06, degrees=6)
    return start(portrait.picture, affine[None])


def make_views(rng: Generator, start: StartShape, portraits: Sequence[Portrait], strength: float, title: str) -> Views:
    size = start.template.size
    views = Views(np.empty((len(portraits), PATCH, PATCH), np.uint8), *np.empty((2, len(portraits), size), np.float32))
    for index, portrait in enumerate(progress(portraits, title)):
        seen = augmented(rng, start, portrait, portraits, strength) if strength else portrait
        (shape,), (affine,), *_ = start_near(rng, start, seen)
        views.patches[index] = seen.picture.crop(affine, PATCH)
        views.starts[index], views.truths[index] = (
            into_patch(affine, shape, PATCH),
            into_patch(affine, seen.shape, PATCH),
        )
    return views
