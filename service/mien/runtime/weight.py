"""Tells from its header whether a picture will take much memory to decode."""

import io

from PIL import Image

from mien.imaging.decode import is_image

LARGE_PIXELS = 25_000_000
# A JPEG spends at least two bits on every 64 pixels, so the header of a video frame need not be read twice.
_SMALL_JPEG_BYTES = LARGE_PIXELS // 256


def is_large(encoded: bytes) -> bool:
    if (len(encoded) < _SMALL_JPEG_BYTES and encoded.startswith(b"\xff\xd8")) or not is_image(encoded):
        return False
    try:
        with Image.open(io.BytesIO(encoded)) as image:
            return image.width * image.height > LARGE_PIXELS
    except Exception:  # the decoder will say what is wrong with it
        return False
