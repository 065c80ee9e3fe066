"""What the arguments of `mien analyze` stand for."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from mien.errors import BadOption, Unreadable
from mien.imaging import formats
from mien.imaging.decode import is_animated_gif, read_file

_IMAGE_SUFFIXES = "jpg jpeg jpe jfif mpo png webp avif heic heif hif tif tiff bmp gif pnm ppm pgm pbm"
_VIDEO_SUFFIXES = "mp4 m4v mov mkv webm avi mpg mpeg wmv flv ogv 3gp mts m2ts 264 h264 h265 hevc mjpeg mjpg y4m"
_SUFFIXES = {f".{suffix}" for suffix in f"{_IMAGE_SUFFIXES} {_VIDEO_SUFFIXES}".split()}

# `os.path` is used where `Path` would raise on a name that is too long, or in a folder that is closed to us.
# ruff: noqa: PTH110, PTH112, PTH113


def expand(arguments: list[str]) -> list[Path | int]:
    """Files and camera numbers. A folder stands for the images and videos in and below it, hidden ones aside."""
    sources: list[Path | int] = []
    for argument in arguments:
        if os.path.isdir(argument):
            sources += _media_in(argument)
        elif argument.isdecimal() and len(argument) < 3 and not os.path.exists(argument):
            sources.append(int(argument))
        else:
            sources.append(Path(argument))
    if not sources:
        raise Unreadable(f"There is no image or video in {', '.join(map(repr, arguments))}.")
    if clash := next((source for source in sources if isinstance(source, Path) and _is_output(source)), None):
        raise BadOption(f"{str(clash)!r} is both a source and the output. Redirect the results to another file.")
    return sources


def is_video(source: Path) -> bool:
    if not os.path.isfile(source):  # a pipe can be read only once, and is taken for an image
        return False
    head = read_file(source, formats.HEAD_BYTES)
    if head.startswith(b"\xff\xd8"):  # only its name tells a run of JPEGs from a photo with others appended
        return source.suffix.lower() in (".mjpeg", ".mjpg")
    return is_animated_gif(source) if head.startswith(b"GIF8") else formats.is_video(head)


def _media_in(folder: str) -> list[Path]:
    """Closed folders and broken links are listed too, so that they are reported and not passed over."""
    found: list[Path] = []
    failures: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=failures.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths = (Path(parent, name) for name in names if not name.startswith("."))
        media = (path for path in paths if path.suffix.lower() in _SUFFIXES)
        found += [path for path in media if os.path.isfile(path) or not os.path.exists(path)]
    return sorted(found + [Path(failure.filename) for failure in failures])


def _is_output(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    return False
