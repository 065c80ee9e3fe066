"""The one decoder: a picture in any form in, upright pixels out."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from mien.errors import DamagedImage, MienError, NotAnImage, TooLarge, Unreadable
from mien.geometry import Array
from mien.imaging.pyramid import Pyramid

Source: TypeAlias = Array | bytes | bytearray | memoryview | Path

MAX_PIXELS = 120_000_000
MAX_SIDE = 32_000

# Listed, because some of Pillow's other readers start outside programs.
_FORMATS = "JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM"
_FORMAT_NAMES = "JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP, GIF or PNM"
_SIZE_LIMIT = f"The limit is {MAX_PIXELS:,} pixels, and {MAX_SIDE:,} a side. Send a smaller copy."

Image.init()
# Pillow would warn about pictures that are within our limit.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def is_image(data: bytes) -> bool:
    """Whether the bytes start like a picture that mien reads."""
    if data[4:8] == b"ftyp":
        _add_heif_reader()
    tests = (Image.OPEN[name][1] for name in _FORMATS if name in Image.OPEN)
    return any(accepts and accepts(data[:16]) for accepts in tests)


@cache
def _add_heif_reader() -> None:
    """Loaded on first need, so that the core runs where only Pillow is installed."""
    import pi_heif

    pi_heif.register_heif_opener()


def load_picture(source: Source, spare: Callable[[int, int], float] = lambda width, height: 1) -> Pyramid:
    """The upright picture in grey. A JPEG may be decoded up to `spare(width, height)` times smaller."""
    if isinstance(source, np.ndarray):
        return Pyramid(_grey_array(source))
    with _opened(source) as image:
        width, height = image.size
        shrink = max(int(spare(width, height)), 1)
        draft = image.draft("L", (max(width // shrink, 1), max(height // shrink, 1)))
        shrink = round(width / draft[1][2]) if draft else 1
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        grey = _pixels(image, "L")
    if shrink == 1:
        return Pyramid(grey)
    return Pyramid(grey, shrink, (height, width) if orientation in (5, 6, 7, 8) else (width, height))


def load_rgb(source: bytes | Path) -> Array:
    with _opened(source) as image:
        return _pixels(image, "RGB")


def is_animation(path: Path) -> bool:
    with _opened(path) as image:
        return image.format == "GIF" and getattr(image, "is_animated", False)


def read_file(path: Path, count: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise Unreadable(f"Cannot read {path}: {error.strerror}.") from error


@contextmanager
def _opened(source: bytes | bytearray | memoryview | Path) -> Iterator[Image.Image]:
    """Opens a picture, and turns whatever goes wrong while it is read into our own errors."""
    if not isinstance(source, bytes | bytearray | memoryview | Path):
        raise NotAnImage(f"Give an RGB uint8 array, encoded bytes or a pathlib.Path, not {type(source).__name__}.")
    data = read_file(source) if isinstance(source, Path) else bytes(source)
    if not is_image(data):
        raise NotAnImage(f"This is {'not an image' if data else 'empty'}. Send the bytes of a {_FORMAT_NAMES} file.")
    try:
        with Image.open(io.BytesIO(data), formats=[name for name in _FORMATS if name in Image.OPEN]) as image:
            _check_size(*image.size)
            yield image
    except (MienError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise TooLarge(f"The image has too many pixels. {_SIZE_LIMIT}") from error
    except Exception as error:  # the readers raise nearly anything on damaged files
        cause = "its header cannot be read" if isinstance(error, Image.UnidentifiedImageError) else str(error).strip()
        raise DamagedImage(f"The image is damaged or cut short: {cause}. Send the whole file again.") from error


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise TooLarge(f"The image is {width}×{height} pixels. {_SIZE_LIMIT}")


def _pixels(image: Image.Image, mode: str) -> Array:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode[0] in "IF":  # a plain convert would clip these to white
        deep = np.nan_to_num(np.asarray(image, np.float32)).clip(0)
        image = Image.fromarray(cv2.convertScaleAbs(deep, alpha=255 / (float(deep.max()) or 1)))
    elif image.has_transparency_data:  # what is transparent may hide anything
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    elif image.mode == "LAB":
        image = image.getchannel("L")
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _grey_array(pixels: Array) -> Array:
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)) or not pixels.size:
        raise NotAnImage(f"Give a (height, width, 3) RGB array of uint8, not {pixels.shape} of {pixels.dtype}.")
    height, width = pixels.shape[:2]
    _check_size(width, height)
    if pixels.shape[2:] == (3,):
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    if pixels.shape[2:] == (4,):
        return _pixels(Image.fromarray(pixels), "L")
    return np.ascontiguousarray(pixels.reshape(height, width))
