"""What the arguments of `mien analyze` stand for."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from io import FileIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import TypeAlias

from mien.cli.files.ahead import wait_for
from mien.errors import BadOption, Unreadable
from mien.imaging import formats
from mien.imaging.decode import is_animated_gif
from mien.imaging.video.container import Replay, index_is_last
from mien.imaging.video.live import Broadcast, Camera
from mien.imaging.video.reader import Video, open_path

# A file, a camera's number, or as text an address or the pipe.
Source: TypeAlias = Path | int | str
Playable: TypeAlias = Video | Broadcast | Camera
PIPE = "-"

_IMAGE_SUFFIXES = "jpg jpeg jpe jfif mpo png webp avif heic heif hif tif tiff bmp gif pnm ppm pgm pbm"
_VIDEO_SUFFIXES = "mp4 m4v mov mkv webm avi mpg mpeg wmv flv ogv 3gp mts m2ts 264 h264 h265 hevc mjpeg mjpg y4m"
_SUFFIXES = {f".{suffix}" for suffix in f"{_IMAGE_SUFFIXES} {_VIDEO_SUFFIXES}".split()}

# `os.path` is used where `Path` would raise on a name that is too long, or in a folder that is closed to us.
# ruff: noqa: PTH110, PTH112, PTH113


def expand(arguments: list[str]) -> list[Source]:
    """A folder stands for the images and videos in and below it, hidden ones aside."""
    sources: list[Source] = []
    for argument in arguments:
        if argument == PIPE or re.match(r"\s*[\w+.-]+://", argument):
            sources.append(argument)
        elif os.path.isdir(argument):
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


def name_of(source: Source) -> str:
    """What results, messages and saved files call a source."""
    if isinstance(source, int):
        return f"camera-{source}"
    if isinstance(source, str):
        return source if source == PIPE else _without_secrets(source)
    return os.fsencode(source).decode(errors="backslashreplace")  # names that are not UTF-8 stay apart, and stay text


@contextmanager
def opened(source: Source, patience: float) -> Iterator[bytes | Playable]:
    """A picture's bytes, or a video that is ready to play. A file is opened only once, as it may be a pipe."""
    if isinstance(source, int):
        yield Camera(source)
    elif isinstance(source, str) and source != PIPE:
        yield wait_for(partial(Broadcast, source, patience))
    else:
        with ExitStack() as files:
            file = files.enter_context(open_path(source) if isinstance(source, Path) else FileIO(0, closefd=False))
            try:
                content = _content(Path(source), Replay(file), files)
            except OSError as error:
                raise Unreadable(f"Cannot read {str(source)!r}: {error.strerror}.") from error
            yield content


def _content(path: Path, file: Replay, files: ExitStack) -> bytes | Video:
    pieces = iter(partial(file.read, 1 << 20), b"")
    if not _is_video(path, file.head):
        # Of any other file, which may be huge, the start is enough to say what it is.
        return b"".join(pieces) if formats.is_image(file.head) else file.head
    if index_is_last(file.head) and not file.seekable():
        copy = files.enter_context(TemporaryFile())  # noqa: SIM115
        copy.writelines(pieces)
        copy.seek(0)
        file = Replay(copy)
    return wait_for(partial(Video, file))


def _is_video(path: Path, head: bytes) -> bool:
    if head.startswith(b"\xff\xd8"):  # only its name tells a run of JPEGs from a photo with others appended
        return path.suffix.lower() in (".mjpeg", ".mjpg")
    if head.startswith(b"GIF8"):
        return os.path.isfile(path) and is_animated_gif(path)
    return formats.is_video(head)


def _without_secrets(url: str) -> str:
    """Scheme, host and path. A password may hold any sign, and some cameras take theirs as `/user=a&password=b`."""
    scheme, _, rest = url.partition("://")
    before_options = re.split(r"[?#;&=]", rest)[0]
    # An @ among the options may as well be the end of a password, so then neither side can be shown.
    place = "" if "@" in rest[len(before_options) :] else before_options.rpartition("@")[2]
    return f"{scheme}://{place}".encode(errors="backslashreplace").decode()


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
