"""Any source's pixels in colour."""

from pathlib import Path

import numpy as np
from PIL import Image

from mien.geometry import Array
from mien.imaging.decode import Source, load_rgb


def to_rgb(source: Source) -> Array:
    """The upright RGB pixels of a source that `load_picture` accepts."""
    if not isinstance(source, np.ndarray):
        return load_rgb(source if isinstance(source, Path) else bytes(source))
    if source.shape[2:] == (3,):
        return source
    image = Image.fromarray(source[..., 0] if source.shape[2:] == (1,) else source).convert("RGBA")
    return np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB"))
