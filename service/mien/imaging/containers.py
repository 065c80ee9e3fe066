"""What OpenCV does not tell about a video file: that it was cut short, or is to be shown mirrored."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_MOST_INDEX_BYTES = 64 << 20


def is_cut_short(path: Path) -> bool:
    """Whether an MP4, MOV, Matroska or AVI file is shorter than it declares. Frame counts are only estimates."""
    with path.open("rb") as file:
        head, size = file.read(128), path.stat().st_size
        if head[4:8] == b"ftyp":
            ends = {kind: end for kind, _, end in _boxes(file)}
            return b"moov" not in ends or any(ends.get(kind, 0) > size for kind in (b"moov", b"moof", b"mdat"))
    if head.startswith(b"RIFF"):
        return size < 8 + int.from_bytes(head[4:8], "little") < 0xFFFFFFFF
    if head.startswith(b"\x1a\x45\xdf\xa3") and 0 < (start := head.find(_MATROSKA_SEGMENT) + 4) < len(head):
        digits = 9 - head[start].bit_length()
        unknown = (1 << 7 * digits) - 1  # as a browser's recording has it
        length = int.from_bytes(head[start : start + digits]) & unknown
        return length != unknown and start + digits + length > size
    return False


def is_mirrored(path: Path) -> bool:
    """Whether a track of an MP4 or MOV has a display matrix that flips it, as apps set for a front camera."""
    with path.open("rb") as file:
        length = next((end - start for kind, start, end in _boxes(file) if kind == b"moov"), 0)
        index = file.read(min(length, _MOST_INDEX_BYTES))
    matrices = re.findall(rb"trak....tkhd(?:\0.{39}|\x01.{51})(.{20})", index, re.DOTALL)
    return any(a * d < b * c for a, b, _, c, d in (struct.unpack(">5i", matrix) for matrix in matrices))


def _boxes(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """The kind, start and declared end of each top-level box of an MP4."""
    start, size = 0, file.seek(0, 2)
    while start + 8 <= size:
        file.seek(start)
        length, kind = struct.unpack(">I4s", file.read(8))
        length = int.from_bytes(file.read(8)) if length == 1 else length or size - start
        if length < 8:
            return
        yield kind, start, start + length
        start += length
