"""Whether two pictures show one person (thesis 6.5), by the embedding that streams tell people apart with."""

import numpy as np

from mien.aam.fitter import Fitter
from mien.errors import NoFace
from mien.geometry import Array, compose, square_affine
from mien.imaging.decode import Source
from mien.imaging.pyramid import Pyramid
from mien.pipeline.finder import Finder, load
from mien.pipeline.model import Model
from mien.pipeline.options import Options
from mien.results import Comparison

# The mirror image is cut this much wider than the face's crop, at this size.
_MARGIN, _SIDE = 1.5, 192
_MIRROR = square_affine(0, 0, _MARGIN) * np.array([-1, 1, 1], np.float32)
_MIRRORED_FACE = square_affine((_SIDE - 1) / 2, (_SIDE - 1) / 2, _SIDE / _MARGIN)[None]


def embed_largest(finder: Finder, fitter: Fitter, image: Source, options: Options) -> Array | None:
    """The largest face as a unit vector, if there is one. Adding its mirror image evens out light and pose."""
    picture = load(image, options)
    if not len(face := finder.find(picture, options).first(1)):
        return None
    mirrored = Pyramid(picture.crop(compose(face.affines[0], _MIRROR), _SIDE))
    views = (picture, face), (mirrored, finder.start(mirrored, _MIRRORED_FACE))
    total = np.sum([fitter(*view, embed=True).embeddings[0] for view in views], 0)
    return total / (np.linalg.norm(total) + 1e-9)


def compare(model: Model, first: Source, second: Source, options: Options) -> Comparison:
    threshold, fitter, embeddings = model.same_person_threshold, model.fitter_for(options.optimizer), []
    for which, image in ("first", first), ("second", second):
        if (embedding := embed_largest(model.finder, fitter, image, options)) is None:
            raise NoFace(f"No face was found in the {which} image. Send one that shows a face clearly.")
        embeddings.append(embedding)
    cosine = float(np.dot(*embeddings))
    return Comparison(min(max(cosine, 0.0), 1.0), cosine > threshold)
