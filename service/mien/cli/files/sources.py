"""What the arguments of `mien analyze` stand for."""

from pathlib import Path

from mien.errors import Unreadable
from mien.imaging.decode import is_animation, is_image, read_file

_IMAGE_SUFFIXES = "jpg jpeg jpe jfif png webp avif heic heif tif tiff bmp gif pnm ppm pgm pbm"
_VIDEO_SUFFIXES = "mp4 m4v mov mkv webm avi mpg mpeg wmv flv ogv 3gp mts m2ts 264 h264 hevc mjpeg y4m"
_SUFFIXES = {f".{suffix}" for suffix in f"{_IMAGE_SUFFIXES} {_VIDEO_SUFFIXES}".split()}


def expand(arguments: list[str]) -> list[Path | int]:
    """Files and camera numbers. A folder stands for the images and videos in and below it, hidden ones aside."""
    sources: list[Path | int] = []
    for argument in arguments:
        path = Path(argument)
        if path.is_dir():
            sources += sorted(file for file in path.rglob("*") if _is_media(file.relative_to(path)) and file.is_file())
        else:
            sources.append(int(argument) if argument.isdecimal() and len(argument) < 3 and not path.exists() else path)
    if not sources:
        raise Unreadable(f"There is no image or video in {', '.join(arguments)}.")
    return sources


def is_video(source: Path) -> bool:
    """An image is known by its bytes, but a video by its name, since FFmpeg would play even a text or a PDF."""
    head = read_file(source, 16)
    if is_image(head):
        return head.startswith(b"GIF") and is_animation(source)
    return source.suffix[1:].lower() in ("", *_VIDEO_SUFFIXES.split())


def _is_media(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not any(part.startswith(".") for part in path.parts)
