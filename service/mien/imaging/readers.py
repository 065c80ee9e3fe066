"""Pictures as they are stored, through Pillow. It imports little, since the sandbox runs it."""

import io
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, PngImagePlugin

from mien.errors import DamagedImage, MienError, TooLarge
from mien.geometry import Array
from mien.imaging.formats import declared_size, image_format
from mien.imaging.pixels import flatten, orientation

# Past this a picture takes so much memory that a server decodes only a few at once.
LARGE_PIXELS = 25_000_000
_MOST_BYTES_A_PIXEL = 16

# Photoshop's notes on a picture can pass Pillow's 1 MB.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, 16 << 20)


class Stored(NamedTuple):
    pixels: Array
    size: tuple[int, int]  # before any reduction
    orientation: int


def read_size(data: bytes, most_pixels: int) -> tuple[int, int]:
    with refusals(declared_size(data)), open_image(data, most_pixels) as image:
        return image.size


def read_pixels(data: bytes, most_pixels: int, mode: str, size: tuple[int, int], shrink: int) -> Stored:
    """As "L" or "RGB". Only a JPEG can `shrink`."""
    with refusals(size), open_image(data, most_pixels) as image:
        if image.format in ("JPEG", "MPO"):
            image.draft(mode, (size[0] // shrink, size[1] // shrink))
        large_webp = image.format == "WEBP" and image.width * image.height > LARGE_PIXELS
        # In this order, since some readers turn the picture as they load it, and then drop the tag.
        pixels = _large_webp(data, image, mode) if large_webp else flatten(image, mode)
        return Stored(pixels, size if shrink > 1 else image.size, orientation(image))


def open_image(data: bytes, most_pixels: int) -> Image.Image:
    # Pillow would warn about pictures that are within our limit.
    Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, most_pixels)
    if (name := image_format(data)) == "HEIF":
        _add_heif_reader()
    # A HEIF's brand does not always tell its codec.
    return Image.open(io.BytesIO(data), formats=["AVIF", name] if name == "HEIF" else [name or ""])


@contextmanager
def refusals(size: tuple[int, int] = (0, 0)) -> Iterator[None]:
    """Turns whatever goes wrong while a picture of this size is read into our own errors."""
    try:
        yield
    except MienError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise TooLarge("The image has far more pixels than the limit. Send a smaller copy.") from error
    except Exception as error:  # the readers raise nearly anything on damaged files, and the same when out of memory
        if isinstance(error, MemoryError) or not _has_room(_MOST_BYTES_A_PIXEL * size[0] * size[1]):
            raise TooLarge("There is not enough memory to decode this image. Send a smaller copy.") from error
        unknown = isinstance(error, Image.UnidentifiedImageError)
        cause = "its header is broken, or is of a variant that mien does not read" if unknown else str(error).strip()
        raise DamagedImage(f"The image is damaged or cut short: {cause}. Send the whole file again.") from error


def _has_room(size: int) -> bool:
    """Asks for the memory without touching it."""
    try:
        mmap.mmap(-1, size + 1, access=mmap.ACCESS_COPY).close()
    except OSError:
        return False
    return True


def _large_webp(data: bytes, header: Image.Image, mode: str) -> Array:
    """Pillow's reader takes 16 bytes a pixel, and FFmpeg's from 1.5 to 4."""
    import av

    if getattr(header, "is_animated", False):
        raise TooLarge(f"An animated WebP may have {LARGE_PIXELS:,} pixels. Send one of its frames.")
    decoder = av.CodecContext.create("webp", "r")
    decoder.options = {"threads": "1"}
    (frame,) = decoder.decode(av.Packet(data))
    if not header.has_transparency_data:
        return np.ascontiguousarray(frame.to_ndarray(format="gray" if mode == "L" else "rgb24"))
    layers = frame.to_ndarray(format="rgba")
    del frame, decoder
    return np.concatenate([flatten(Image.fromarray(band), mode) for band in np.array_split(layers, 64)])


@cache
def _add_heif_reader() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(decode_threads=1, thumbnails=False, depth_images=False, aux_images=False)
