"""FFmpeg's video decoders, held to one thread and to the limits on pixels."""

import logging
import math
import re

import av
from av.video.codeccontext import VideoCodecContext

from mien.errors import DamagedImage, TooLarge
from mien.imaging import decode

# Some faults are told only in FFmpeg's log. It is read here, and never shown, since it may quote a password.
av.logging.set_level(av.logging.ERROR)
av.logging.set_skip_repeated(False)
logging.getLogger("libav").addHandler(logging.NullHandler())
logging.getLogger("libav").propagate = False

_REFUSED_SIZE = re.compile(r"size (\d+)x(\d+) (?:exceeds|is invalid)")


def limit_codec(context: VideoCodecContext) -> VideoCodecContext:
    # FFmpeg counts the padding round a frame too.
    most = decode.MAX_PIXELS + 128 * math.isqrt(decode.MAX_PIXELS)
    context.options = {"max_pixels": str(min(most, 2**31 - 1))}
    context.thread_count = 1
    return context


def decode_packet(context: VideoCodecContext, packet: av.Packet | None) -> list[av.VideoFrame]:
    """The frames that a packet completes, or without one those that are still held. It runs without the GIL."""
    with av.logging.Capture() as log:
        try:
            frames, failure = context.decode(packet), None
        except av.FFmpegError as error:
            frames, failure = [], error
    for _, _, message in log:
        if size := _REFUSED_SIZE.search(message):
            decode.check_size(int(size[1]), int(size[2]))
    if isinstance(failure, MemoryError):
        raise TooLarge("There is not enough memory to decode this frame. Send a smaller video.")
    if failure:
        raise DamagedImage(
            f"This is not a whole frame of {context.codec.canonical_name}, or one that it builds on is missing. "
            "Send a key frame."
        )
    for frame in frames:
        decode.check_size(frame.width, frame.height)
    return frames
