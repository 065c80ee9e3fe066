"""JPEGs straight from libjpeg-turbo: quicker than through Pillow, which also hides it when a part is missing."""

import math
import re

import simplejpeg

from mien.geometry import Array

_BASELINE, _TAGS, _SCAN = b"\xff\xc0", b"\xff\xe1", b"\xff\xda"
# An encoder writes about ten, and a motion photo's video holds some hundred lookalikes.
_MOST_SCANS = 100
_MOST_SEGMENTS = 1000
# Other complaints, such as of the stray bytes that webcams leave between markers, cost no pixels.
_LOST_PIXELS = re.compile("premature end|bad (huffman|arithmetic) code|instead of RST", re.IGNORECASE)


def plain_size(data: bytes) -> tuple[int, int] | None:
    """The stored width and height of a JPEG, or None if it is left to Pillow."""
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
    except (ValueError, KeyError):
        return None
    return None if colours in ("CMYK", "YCCK") else (width, height)


def may_be_turned(data: bytes) -> bool:
    """Whether tags may come before the pixels. A video frame has none, and so is spared Pillow's slow parser."""
    segments = _segments(data)
    return _TAGS in segments or _SCAN not in segments


def has_many_scans(data: bytes) -> bool:
    """Each scan is a pass over the whole picture, so a small file of thousands can take hours."""
    segments = _segments(data)
    if _BASELINE in segments and _SCAN in segments:
        colours, in_first_scan = (data[at : at + 1] for at in (segments[_BASELINE] + 9, segments[_SCAN] + 4))
        if colours == in_first_scan:  # then libjpeg reads no other
            return False
    return data.count(_SCAN) > _MOST_SCANS


def _segments(data: bytes) -> dict[bytes, int]:
    """Where each kind first starts, up to the first scan."""
    starts: dict[bytes, int] = {}
    start = 2
    for _ in range(_MOST_SEGMENTS):
        if _SCAN in starts or not (marker := data[start : start + 2]).startswith(b"\xff"):
            break
        starts.setdefault(marker, start)
        start += 2 + int.from_bytes(data[start + 2 : start + 4])
    return starts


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
