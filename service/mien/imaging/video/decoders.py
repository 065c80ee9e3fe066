"""Decoders that are handed a stream's messages one by one."""

import re
from collections.abc import Iterable
from typing import Any, Protocol, cast

import av
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType

from mien.errors import BadOption, DamagedImage
from mien.imaging.decode import check_size
from mien.imaging.video.codec import decode_packet, limit_codec
from mien.imaging.video.frame import VideoFrame
from mien.imaging.video.pieces import PieceDecoder

_CODECS = {"h264": "h264", "hevc": "hevc", "vp8": "vp8", "vp9": "vp9", "av1": "libdav1d"}

_H264_UNIT = re.compile(rb"\0\0\x01(.)", re.DOTALL)
_H264_SLICES = range(1, 6)


class Decoder(Protocol):
    """Any thread may call it, one at a time. Use up what one call returns before the next."""

    def decode(
        self, data: bytes, time: float | None = None, size: tuple[int, int] | None = None
    ) -> Iterable[VideoFrame]:
        """The frames that this message completes. A bad one raises MienError, perhaps only as they are read.

        `size` is the width and height of raw frames from this one on.
        """

    def flush(self) -> Iterable[VideoFrame]:
        """The frames that are still held. The next message starts a new stream."""

    def close(self) -> None: ...


def open_decoder(input: str, width: int | None = None, height: int | None = None) -> Decoder:
    if input == "container":
        return PieceDecoder()
    if input == "i420":
        return _RawDecoder(width, height)
    return _FrameDecoder(_CODECS[input])


class _FrameDecoder:
    def __init__(self, codec: str) -> None:
        self._name = codec
        self.close()

    def decode(self, data: bytes, time: float | None = None, size: tuple[int, int] | None = None) -> list[VideoFrame]:
        if not data:  # FFmpeg would take it for the end
            raise DamagedImage("The message is empty. Send one encoded frame in each.")
        packet = _packet(data)
        if time is not None:
            packet.opaque = time
        try:
            return self._whole(decode_packet(self._codec, packet))
        except DamagedImage:
            if self._name == "h264" and _holds_only_parameters(data):
                return []
            raise

    def flush(self) -> list[VideoFrame]:
        try:
            return self._whole(decode_packet(self._codec, None))
        finally:
            self.close()

    def close(self) -> None:
        """A codec that is not yet open holds nothing."""
        self._codec = limit_codec(cast(VideoCodecContext, av.CodecContext.create(self._name, "r")))
        self._codec.copy_opaque = True
        self._spoilt = False

    def _whole(self, frames: list[av.VideoFrame]) -> list[VideoFrame]:
        """Leaves out a frame that FFmpeg had to patch up, and those built on it, which it does not mark."""
        whole = []
        for frame in frames:
            if frame.is_corrupt:
                self._spoilt |= frame.pict_type != PictureType.B
            elif frame.key_frame or not self._spoilt:
                self._spoilt = False
                whole.append(VideoFrame(frame.opaque, frame, float(self._codec.sample_aspect_ratio or 1)))
        if not whole and any(frame.is_corrupt for frame in frames):
            raise DamagedImage("A part of this frame, or of one that it builds on, is missing. Send a key frame.")
        return whole


class _RawDecoder:
    def __init__(self, width: int | None, height: int | None) -> None:
        self._resize(width, height)

    def decode(self, data: bytes, time: float | None = None, size: tuple[int, int] | None = None) -> list[VideoFrame]:
        if size and size != self._size:
            self._resize(*size)
        width, height = self._size
        length = width * height + 2 * ((width + 1) // 2) * ((height + 1) // 2)
        if len(data) != length:
            raise DamagedImage(
                f"An I420 frame of {width}×{height} has {length:,} bytes, and this has {len(data):,}. "
                "Give its `width` and `height`, and send its rows without padding."
            )
        return [VideoFrame(time, frame) for frame in decode_packet(self._codec, av.Packet(data))]

    def flush(self) -> list[VideoFrame]:
        return []

    def close(self) -> None:
        """It holds no frames."""

    def _resize(self, width: Any, height: Any) -> None:
        if not all(isinstance(side, int) and side > 0 for side in (width, height)):
            raise BadOption("`input=i420` needs a `width` and a `height`, in whole pixels.")
        check_size(width, height)
        self._size, self._codec = (width, height), cast(VideoCodecContext, av.CodecContext.create("rawvideo", "r"))
        self._codec.width, self._codec.height, self._codec.pix_fmt = width, height, "yuv420p"


def _packet(data: bytes) -> av.Packet:
    """A copy with the padding that decoders read into."""
    packet: av.Packet = av.Packet(len(data))
    packet.update(data)
    return packet


def _holds_only_parameters(data: bytes) -> bool:
    """Some senders put them in a message of their own. FFmpeg takes them in, and then complains of no frame."""
    kinds = [header[0] & 0x1F for header in _H264_UNIT.findall(data)]
    return bool(kinds) and not any(kind in _H264_SLICES for kind in kinds)
