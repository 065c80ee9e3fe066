"""The one decoder: a picture in any form in, upright pixels out."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image, PngImagePlugin

from mien.errors import DamagedImage, MienError, NotAnImage, TooLarge, Unreadable
from mien.geometry import Array
from mien.imaging import jpeg
from mien.imaging.formats import HEAD_BYTES, IMAGE_NAMES, declared_size, describe, is_image, readers
from mien.imaging.pixels import SIDEWAYS, flatten, orientation, upright
from mien.imaging.pyramid import Pyramid
from mien.kernels.pixels import frozen, luma
from mien.options import number, parse

Encoded: TypeAlias = bytes | bytearray | memoryview | Path
Source: TypeAlias = Array | Encoded
Spare: TypeAlias = Callable[[int, int], float]
# Pixels as they are stored, how many times they were reduced, the full stored size, and the orientation tag.
_Stored: TypeAlias = tuple[Array, int, tuple[int, int], int]

MAX_PIXELS = 120_000_000
MAX_SIDE = 32_000


def limit_pixels(count: int | str) -> None:
    """Set the most pixels that a picture or a frame may have, for the whole process."""
    global MAX_PIXELS
    (MAX_PIXELS,) = parse({"MIEN_MAX_PIXELS": count}, {"MIEN_MAX_PIXELS": number(1, 1e12, whole=True)}).values()
    # Pillow would warn about pictures that are within our limit.
    Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


limit_pixels(os.environ.get("MIEN_MAX_PIXELS") or MAX_PIXELS)
# Photoshop's notes on a picture can pass Pillow's 1 MB.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, 16 << 20)


def load_picture(source: Source, spare: Spare = lambda width, height: 1) -> Pyramid:
    """The upright picture in grey. A JPEG may be decoded up to `spare(width, height)` times smaller."""
    return Pyramid(_grey_array(source)) if isinstance(source, np.ndarray) else Pyramid(*_decode(source, "L", spare))


def load_rgb(source: Encoded) -> Array:
    return _decode(source, "RGB", lambda width, height: 1)[0]


def is_animated_gif(path: Path) -> bool:
    with _refusals(), Image.open(path, formats=["GIF"]) as image:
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
        raise _too_large(f"is {width}×{height} pixels")


def _decode(source: Encoded, mode: str, spare: Spare) -> tuple[Array, int, tuple[int, int]]:
    """Upright pixels, how many times they were reduced, and the full upright size."""
    if not isinstance(source, Encoded):
        raise NotAnImage(f"Give an RGB uint8 array, encoded bytes or a pathlib.Path, not {type(source).__name__}.")
    with _refusals():
        data = read_file(source) if isinstance(source, Path) else bytes(source)
        pixels, shrink, (width, height), turn = _plain_jpeg(data, mode, spare) or _any_format(data, mode, spare)
    if turn != 1:  # a part-filled last row or column would come first, and shift the rest
        pixels = upright(pixels[: round(height / shrink), : round(width / shrink)], turn)
    return pixels, shrink, (height, width) if turn in SIDEWAYS else (width, height)


def _plain_jpeg(data: bytes, mode: str, spare: Spare) -> _Stored | None:
    if not (size := jpeg.plain_size(data)):
        return None
    check_size(*size)
    shrink = jpeg.reduction(size, spare(*size))
    if (pixels := jpeg.decode(data, mode, size, shrink)) is None:
        return None
    return pixels, shrink, size, orientation(_open(data)) if jpeg.may_be_turned(data) else 1


def _any_format(data: bytes, mode: str, spare: Spare) -> _Stored:
    with _open(data) as image:
        width, height = size = image.size
        check_size(width, height)
        shrink = 1
        if image.format in ("JPEG", "MPO"):
            shrink = jpeg.reduction(size, spare(*size))
            image.draft(mode, (width // shrink, height // shrink))
        # In this order, since some readers turn the picture as they load it, and then drop the tag.
        pixels = flatten(image, mode)
        return pixels, shrink, size if shrink > 1 else image.size, orientation(image)


def _open(data: bytes) -> Image.Image:
    if not is_image(data):
        raise NotAnImage(f"This is {describe(data)}. Send the bytes of a {IMAGE_NAMES} file.")
    check_size(*declared_size(data))
    return Image.open(io.BytesIO(data), formats=readers())


@contextmanager
def _refusals() -> Iterator[None]:
    """Turns whatever goes wrong while a picture is read into our own errors."""
    try:
        yield
    except MienError:
        raise
    except MemoryError as error:
        raise TooLarge("There is not enough memory to decode this image. Send a smaller copy.") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise _too_large("has too many pixels") from error
    except Exception as error:  # the readers raise nearly anything on damaged files
        unknown = isinstance(error, Image.UnidentifiedImageError)
        cause = "its header is broken, or is of a variant that mien does not read" if unknown else str(error).strip()
        raise DamagedImage(f"The image is damaged or cut short: {cause}. Send the whole file again.") from error


def _too_large(how: str) -> TooLarge:
    limit = f"{MAX_PIXELS:,} pixels, and {MAX_SIDE:,} a side"
    return TooLarge(f"The image {how}. The limit is {limit}. Send a smaller copy.")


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
