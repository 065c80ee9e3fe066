"""The one decoder: a picture in any form in, upright pixels out."""

import operator
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image
from pydantic import PositiveInt

from mien.effort import expect
from mien.errors import NotAnImage, TooLarge, Unreadable
from mien.geometry import Array
from mien.imaging import jpeg, sandbox
from mien.imaging.formats import HEAD_BYTES, IMAGE_NAMES, declared_size, describe, image_format, is_image
from mien.imaging.pixels import SIDEWAYS, flatten, orientation, upright
from mien.imaging.pyramid import Pyramid
from mien.imaging.readers import Stored, open_image, read_pixels, read_size, refusals
from mien.kernels.pixels import frozen, luma
from mien.validation import checked

Encoded: TypeAlias = bytes | bytearray | memoryview | Path
Source: TypeAlias = Array | Encoded
Spare: TypeAlias = Callable[[int, int], float]

MAX_PIXELS = 120_000_000
MAX_SIDE = 32_000

# Their decoders are small or much tried, and video frames come in them, so they run in the caller's process.
_COMMON = "JPEG", "PNG", "BMP", "PPM"
# Seconds a pixel, roughly. In colour it takes three times as long, with what is then drawn and encoded.
_JPEG_COST, _OTHER_COST, _MANY_SCANS_COST = 4e-9, 15e-9, 1e-6
_run_rare: Callable[..., Any] = operator.call


def limit_pixels(count: int | str) -> None:
    """Set the most pixels that a picture or a frame may have, for the whole process."""
    global MAX_PIXELS
    MAX_PIXELS = checked(PositiveInt, count, "MIEN_MAX_PIXELS")


limit_pixels(os.environ.get("MIEN_MAX_PIXELS") or MAX_PIXELS)


def use_sandbox() -> None:
    """From now on, decode the rarer formats in other processes."""
    global _run_rare
    _run_rare = sandbox.call


def load_picture(source: Source, spare: Spare = lambda width, height: 1) -> Pyramid:
    """The upright picture in grey. A JPEG may be decoded up to `spare(width, height)` times smaller."""
    if isinstance(source, np.ndarray):
        return Pyramid(_grey_array(source), rgb=lambda: load_rgb(source))
    return Pyramid(*_decode(source, "L", spare), rgb=lambda: _decode(source, "RGB", lambda *size: 2 * spare(*size))[0])


def load_rgb(source: Source) -> Array:
    if not isinstance(source, np.ndarray):
        return _decode(source, "RGB", lambda width, height: 1)[0]
    if source.shape[2:] == (3,):
        return source
    return flatten(Image.fromarray(source[..., 0] if source.shape[2:] == (1,) else source), "RGB")


def is_animated_gif(path: Path) -> bool:
    with refusals(), Image.open(path, formats=["GIF"]) as image:
        return getattr(image, "is_animated", False)


def read_file(path: Path, count: int = -1) -> bytes:
    """A picture's bytes, or `count` of them. Of any other file, which may be huge, only the start."""
    try:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES if count < 0 else count)
            return head + file.read() if count < 0 and is_image(head) else head
    except OSError as error:
        raise Unreadable(f"Cannot read {str(path)!r}: {error.strerror}.") from error


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        limit = f"{MAX_PIXELS:,} pixels, and {MAX_SIDE:,} a side"
        raise TooLarge(f"The image is {width}×{height} pixels. The limit is {limit}. Send a smaller copy.")


def _decode(source: Encoded, mode: str, spare: Spare) -> tuple[Array, int, tuple[int, int]]:
    """Upright pixels, how many times they were reduced, and the full upright size."""
    if not isinstance(source, Encoded):
        raise NotAnImage(f"Give an RGB uint8 array, encoded bytes or a pathlib.Path, not {type(source).__name__}.")
    with refusals():
        data = read_file(source) if isinstance(source, Path) else bytes(source)
    if not (kind := image_format(data)):
        raise NotAnImage(f"This is {describe(data)}. Send the bytes of a {IMAGE_NAMES} file.")
    many_scans = kind == "JPEG" and jpeg.has_many_scans(data)
    run = operator.call if kind in _COMMON and not many_scans else _run_rare
    plain_size = jpeg.plain_size(data) if kind == "JPEG" and not many_scans else None
    check_size(*declared_size(data))
    width, height = size = plain_size or run(read_size, data, MAX_PIXELS)
    check_size(width, height)
    cost = _MANY_SCANS_COST if many_scans else _JPEG_COST if plain_size else _OTHER_COST
    expect(width * height * cost * len(mode) + len(data) * _OTHER_COST, width * height)

    shrink = jpeg.reduction(size, spare(width, height)) if kind == "JPEG" else 1
    stored = _plain_jpeg(data, mode, size, shrink) if plain_size else None
    pixels, (width, height), turn = stored or run(read_pixels, data, MAX_PIXELS, mode, size, shrink)
    if turn != 1:  # a part-filled last row or column would come first, and shift the rest
        pixels = upright(pixels[: round(height / shrink), : round(width / shrink)], turn)
    return pixels, shrink, (height, width) if turn in SIDEWAYS else (width, height)


def _plain_jpeg(data: bytes, mode: str, size: tuple[int, int], shrink: int) -> Stored | None:
    with refusals():
        if (pixels := jpeg.decode(data, mode, size, shrink)) is None:
            return None
        return Stored(pixels, size, orientation(open_image(data, MAX_PIXELS)) if jpeg.may_be_turned(data) else 1)


def _grey_array(pixels: Array) -> Array:
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)) or not pixels.size:
        raise NotAnImage(f"Give a (height, width, 3) RGB array of uint8, not {pixels.shape} of {pixels.dtype}.")
    height, width = pixels.shape[:2]
    check_size(width, height)
    if pixels.shape[2:] == (3,):
        return luma(frozen(pixels))
    if pixels.shape[2:] == (4,):
        return flatten(Image.fromarray(pixels), "L")
    return np.ascontiguousarray(pixels.reshape(height, width))
