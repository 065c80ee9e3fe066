"""Labelled faces as the fit meets them: augmented a little, and seen through the start network's own answer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mien.aam.start import StartShape
from mien.faces import Faces
from mien.geometry import Array, apply, compose, invert, square_affine
from mien.imaging.pyramid import Pyramid
from mien.kernels.affines import into_patch
from mien.kernels.fit import PATCH
from mien.training.augmentation import Augmenter, pick
from mien.training.portraits import Portrait
from mien.training.progress import progress

_WIDER = square_affine(0, 0, 1.4)


class Views(NamedTuple):
    """Shapes are flat, in the patches' pixels."""

    patches: Array
    starts: Array
    truths: Array


def augmented(
    rng: Generator, start: StartShape, portrait: Portrait, covers: Sequence[Portrait], strength: float
) -> Portrait:
    """The face at another size, in other light, and sometimes partly hidden."""
    augment = Augmenter(rng)
    affine = augment.jitter(compose(start.align(portrait.shape), _WIDER), 0.02, zoom=0.03, degrees=8, stretch=0.04)
    side = 8 * round(augment.log_uniform(6, 15) if rng.random() < 0.4 * strength else rng.uniform(19, 27))
    crops = portrait.picture.crop(affine, side)[None].astype(np.float32)
    if rng.random() < 0.25 * strength:
        cover = pick(rng, covers).picture.crop(square_affine(rng.uniform(30, 200), rng.uniform(30, 200), 60), side)
        crops = augment.occlude(crops, 1, cover)
    (crop,) = augment.degrade(crops, strength).astype(np.uint8)
    return Portrait(Pyramid(crop), (apply(invert(affine), portrait.shape) + 0.5) * side - 0.5)


def start_near(rng: Generator, start: StartShape, portrait: Portrait) -> Faces:
    affine = Augmenter(rng).jitter(start.align(portrait.shape), shift=0.03, zoom=0.06, degrees=6)
    return start(portrait.picture, affine[None])


def make_views(rng: Generator, start: StartShape, portraits: Sequence[Portrait], strength: float, title: str) -> Views:
    size = start.template.size
    views = Views(np.empty((len(portraits), PATCH, PATCH), np.uint8), *np.empty((2, len(portraits), size), np.float32))
    for index, portrait in enumerate(progress(portraits, title)):
        seen = augmented(rng, start, portrait, portraits, strength) if strength else portrait
        starts = start_near(rng, start, seen)
        (affine,) = starts.affines
        views.patches[index] = seen.picture.crop(affine, PATCH)
        views.starts[index] = into_patch(affine, starts.shapes[0], PATCH)
        views.truths[index] = into_patch(affine, seen.shape, PATCH)
    return views
