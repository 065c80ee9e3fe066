"""From stored pixels to the 8-bit, opaque and upright ones that a viewer shows."""

from contextlib import suppress

import cv2
import numpy as np
from PIL import ExifTags, Image

from mien.geometry import Array

SIDEWAYS = 5, 6, 7, 8
# For each orientation tag, OpenCV's code for the flip that follows any transposition.
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}


def orientation(image: Image.Image) -> int:
    with suppress(Exception):  # editors often break the tags of a sound picture
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


def upright(pixels: Array, orientation: int) -> Array:
    if orientation in SIDEWAYS:
        pixels = cv2.transpose(pixels)
    return cv2.flip(pixels, _FLIPS[orientation]) if orientation in _FLIPS else pixels


def flatten(image: Image.Image, mode: str) -> Array:
    """Any of Pillow's modes as "L" or "RGB"."""
    if image.mode[0] in "IF":  # a plain convert would clip these to white
        image = Image.fromarray(_eight_bits(np.asarray(image)))
    elif image.has_transparency_data:  # what is transparent may hide anything
        layer = image if image.mode in ("RGBA", "LA") else image.convert("RGBA")
        image = Image.new(mode, layer.size, "white")
        image.paste(layer.convert(mode), mask=layer)
    elif image.mode == "LAB":
        image = image.getchannel("L")
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _eight_bits(deep: Array) -> Array:
    """The brightest pixel becomes white, since a camera may fill only 10 or 12 of its 16 bits."""
    if deep.dtype != np.uint16:
        deep = np.nan_to_num(deep.astype(np.float32), copy=False, posinf=0)
        deep.clip(0, out=deep)
    return cv2.convertScaleAbs(deep, alpha=255 / (float(deep.max()) or 1))
