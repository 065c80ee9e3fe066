"""Where the cascades look: at every window of a picture for heads, and along a stripe of each head for eyes."""

import numpy as np

from mien.geometry import Array, compose, square_affine
from mien.imaging.pyramid import Pyramid
from mien.kernels.cascade import WINDOW, Cascade, integrate, sift

# A head's square, as a share of the side of the affine that lays the template on the face.
HEAD_SPAN = 0.75
# The window that finds a head lies this share of its side higher: a forehead tells more than a chin.
RISE = 0.1
# The eyes are sought with the head's square scaled to this many pixels.
HEAD_PIXELS = 64

_STRIPE_WIDTH, _STRIPE_HEIGHT = 80, 52
_STRIPE_IN_HEAD = square_affine(0, -0.3, _STRIPE_WIDTH / HEAD_PIXELS)


def scan(cascade: Cascade, grey: Array, step: int) -> Array:
    """(n, 5) rows of x, y, width, height and score, for the windows that pass. Corners are those of whole pixels."""
    height, width = grey.shape
    rows, columns = (np.arange(0, side - WINDOW + 1, step, dtype=np.int32) for side in (height, width))
    origins = np.add.outer(rows * (width + 1), columns).ravel()
    passed, scores = sift(integrate(np.ascontiguousarray(grey)), origins, cascade)
    hits = np.full((len(passed), 5), WINDOW, np.float32)
    hits[:, 1], hits[:, 0] = np.divmod(origins[passed], width + 1)
    hits[:, 4] = scores
    return hits


def eye_stripe(picture: Pyramid, head: Array) -> tuple[Array, Array]:
    """The stripe of a head's affine that holds its eyes (thesis 3.3.2), and the map from it to the picture."""
    affine, top = compose(head, _STRIPE_IN_HEAD), (_STRIPE_WIDTH - _STRIPE_HEIGHT) // 2
    to_crop = square_affine(-0.5, top / _STRIPE_WIDTH - 0.5, 1 / _STRIPE_WIDTH)
    return picture.crop(affine, _STRIPE_WIDTH)[top : top + _STRIPE_HEIGHT], compose(affine, to_crop)
