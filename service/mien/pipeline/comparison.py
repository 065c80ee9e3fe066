"""Whether two pictures show one person (thesis 6.5), by the embedding that streams tell people apart with."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from mien.classifiers.colours import BACKGROUND, colours_round, differences
from mien.errors import MienError, NoFace
from mien.faces import Faces
from mien.geometry import Array, compose, square_affine
from mien.imaging.decode import Source
from mien.imaging.pyramid import Pyramid
from mien.pipeline.finder import load
from mien.pipeline.model import Model
from mien.pipeline.options import Options
from mien.results import Comparison

# The mirror image is cut this much wider than the face's crop, at this size.
_MARGIN, _SIDE = 1.5, 192
_MIRROR = square_affine(0, 0, _MARGIN) * np.array([-1, 1, 1], np.float32)
_MIRRORED_FACE = square_affine((_SIDE - 1) / 2, (_SIDE - 1) / 2, _SIDE / _MARGIN)[None]
# Backgrounds that differ by fewer levels than this may be one.
_ONE_SETTING = 8


class Looks(NamedTuple):
    """A row for each face."""

    embeddings: Array
    backgrounds: Array

    @classmethod
    def joined(cls, groups: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*groups, strict=True)))

    def cosines(self, others: "Looks") -> Array:
        return self.embeddings @ others.embeddings.T

    def in_one_setting(self, others: "Looks") -> Array:
        return differences(self.backgrounds[:, None], others.backgrounds).mean(-1) < _ONE_SETTING

    def same_people(self, others: "Looks", thresholds: Array) -> Array:
        """Strangers in one studio are far more alike than those in snapshots, so they have the first threshold."""
        return self.cosines(others) > np.where(self.in_one_setting(others), thresholds[0], thresholds[-1])


def look_of_largest(model: Model, image: Source, options: Options) -> Looks | None:
    picture = load(image, options)
    if not len(face := model.finder.find(picture, options).first(1)):
        return None
    return Looks(_embedding(model, picture, face, options), colours_round(picture, face.affines)[:, BACKGROUND])


def compare(
    model: Model, first: Source, second: Source, options: Options, names: Sequence[str | None] = (None, None)
) -> Comparison:
    """An error says which image it is about, and gives its name if it has one."""
    thresholds, looks = model.same_person_thresholds, []
    for place, image, name in zip(("first", "second"), (first, second), names, strict=True):
        which = f"{place} image" + (f" ({name!r:.200})" if name else "")
        try:
            look = look_of_largest(model, image, options)
        except MienError as error:
            raise type(error)(f"The {which}: {error}") from None
        if look is None:
            raise NoFace(f"No face was found in the {which}. Send one that shows a face clearly.")
        looks.append(look)
    one, other = looks
    return Comparison(one.cosines(other).clip(0, 1).item(), one.same_people(other, thresholds).item())


def _embedding(model: Model, picture: Pyramid, face: Faces, options: Options) -> Array:
    if model.embedding_network:
        return model.embed(picture, model.fit(picture, face, options.optimizer))
    # For the fit's own embedding, adding the mirror image evens out light and pose.
    mirrored = Pyramid(picture.crop(compose(face.affines[0], _MIRROR), _SIDE))
    views = (picture, face), (mirrored, model.finder.start(mirrored, _MIRRORED_FACE))
    total = np.sum([model.fitter_for(options.optimizer)(*view, embed=True).embeddings for view in views], 0)
    return total / (np.linalg.norm(total) + 1e-9)
