"""Whether two pictures show one person (thesis 6.5), by the signature that streams tell people apart with."""

from functools import partial

import numpy as np

from mien.aam.fitter import Fitter
from mien.analysis.finder import Finder, spare_resolution
from mien.errors import NoFace
from mien.geometry import Array, compose, square_frame
from mien.imaging.decode import Source, load_picture
from mien.imaging.pyramid import Pyramid
from mien.options import Options
from mien.results import Comparison

# The mirror image is cut this much wider than the face's frame, at this size.
_MARGIN, _SIDE = 1.5, 192
_MIRROR = square_frame(0, 0, _MARGIN) * np.array([-1, 1, 1], np.float32)
_MIRRORED_FACE = square_frame((_SIDE - 1) / 2, (_SIDE - 1) / 2, _SIDE / _MARGIN)[None]


def signature(finder: Finder, fitter: Fitter, image: Source, options: Options) -> Array | None:
    """The largest face as a unit vector, if there is one. Adding its mirror image evens out light and pose."""
    picture = load_picture(image, partial(spare_resolution, options))
    starts = finder.find(picture, options).first(1)
    if not len(starts.shapes):
        return None
    mirrored = Pyramid(picture.crop(compose(starts.frames[0], _MIRROR), _SIDE))
    views = (picture, starts), (mirrored, finder.start(mirrored, _MIRRORED_FACE))
    total = np.sum([fitter(*view, sign=True, optimizer=options.optimizer).signatures[0] for view in views], 0)
    return total / (np.linalg.norm(total) + 1e-9)


class Recogniser:
    def __init__(self, finder: Finder, fitter: Fitter, threshold: float) -> None:
        self.signature, self.threshold = partial(signature, finder, fitter), threshold

    def compare(self, first: Source, second: Source, options: Options) -> Comparison:
        cosine = self._signed(first, options, "first") @ self._signed(second, options, "second")
        return Comparison(min(max(float(cosine), 0.0), 1.0), bool(cosine > self.threshold))

    def _signed(self, image: Source, options: Options, which: str) -> Array:
        if (found := self.signature(image, options)) is None:
            raise NoFace(f"No face was found in the {which} image. Send one that shows a face clearly.")
        return found
