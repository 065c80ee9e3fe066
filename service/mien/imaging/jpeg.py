"""JPEGs straight from libjpeg-turbo: quicker than through Pillow, which also hides it when a part is missing."""

import math
import re

from mien.geometry import Array

try:
    import simplejpeg
except ModuleNotFoundError:  # a bare checkout still runs, on Pillow alone
    simplejpeg = None  # type: ignore[assignment, unused-ignore]

_TAGS, _PIXELS = b"\xff\xe1", b"\xff\xda"
# Other complaints, such as of the stray bytes that webcams leave between markers, cost no pixels.
_LOST_PIXELS = re.compile("premature end|bad (huffman|arithmetic) code|instead of RST", re.IGNORECASE)


def plain_size(data: bytes) -> tuple[int, int] | None:
    """The stored width and height of a JPEG, or None for any file that is left to Pillow."""
    if not simplejpeg or not data.startswith(b"\xff\xd8"):
        return None
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
    except (ValueError, KeyError):
        return None
    return None if colours in ("CMYK", "YCCK") else (width, height)


def may_be_turned(data: bytes) -> bool:
    """Whether tags may come before the pixels. A video frame has none, and so is spared Pillow's slow parser."""
    start = 2
    while (marker := data[start : start + 2]) not in (_TAGS, _PIXELS) and marker.startswith(b"\xff"):
        start += 2 + int.from_bytes(data[start + 2 : start + 4])
    return marker != _PIXELS


def reduction(size: tuple[int, int], spare: float) -> int:
    """The most, up to `spare`, that libjpeg can shrink a picture while it decodes it."""
    most = min(spare, min(size) / 8)
    return 8 if most >= 8 else 4 if most >= 4 else 2 if most >= 2 else 1


def decode(data: bytes, mode: str, size: tuple[int, int], shrink: int) -> Array | None:
    """The stored pixels as "L" or "RGB", or None if the file has a harmless flaw that Pillow can pass over."""
    width, height = math.ceil(size[0] / shrink), math.ceil(size[1] / shrink)
    try:
        pixels = simplejpeg.decode_jpeg(data, "GRAY" if mode == "L" else mode, min_width=width, min_height=height)
    except ValueError as error:
        if _LOST_PIXELS.search(str(error)):
            raise
        return None
    return pixels[..., 0] if mode == "L" else pixels
