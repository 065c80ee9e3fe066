"""Opens a container, and lets FFmpeg do nothing else."""

import re
import ssl
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from mien.errors import DamagedImage, NotAnImage, Unreadable
from mien.imaging.decode import check_size
from mien.imaging.formats import HEAD_BYTES, is_video

SCHEMES = "rtsp", "rtsps", "rtmp", "http", "https", "tcp", "udp"

# Listed, because FFmpeg would also play a text, or a playlist that names other files.
_FORMATS = "mov,matroska,avi,asf,flv,ogg,mpeg,mpegts,mpegvideo,m4v,yuv4mpegpipe,gif,h264,hevc,mjpeg,jpeg_pipe"
_NETWORK_FORMATS = "rtsp,mpjpeg"
_VIDEO_CODECS = """
    h264 hevc vp8 vp9 av1 mpeg1video mpeg2video mpeg4 msmpeg4v2 msmpeg4v3 h263 flv1 vp6f wmv1 wmv2 wmv3 vc1 theora
    mjpeg gif png prores dnxhd dvvideo ffv1 huffyuv ffvhuff utvideo qtrle rawvideo
"""
SOUND_DECODERS = """
    aac aac_latm mp3float mp2 mp2float opus vorbis flac alac ac3 eac3 amrnb amrwb wmav1 wmav2
    pcm_u8 pcm_s16le pcm_s16be pcm_s24le pcm_s24be pcm_s32le pcm_f32le pcm_alaw pcm_mulaw pcm_bluray pcm_dvd
""".split()  # noqa: SIM905
_SOUND_FILE = re.compile(rb"ID3|fLaC|RIFF....WAVE|FORM....AIF|\xff[\xf1-\xfb]", re.DOTALL)
# No video decoder runs while the streams are probed, where it would be out of reach of the limit on pixels.
_OPTIONS = {"codec_whitelist": ",".join(SOUND_DECODERS), "fflags": "-genpts"}
_PROMPTLY = {"analyzeduration": "500000", "fpsprobesize": "0", "max_ts_probe": "1"}
_SILENCE_S = 10


class Replay:
    """Reads a file's `head`, and then gives it again before the rest, as a pipe cannot.

    It has no name, from which FFmpeg would guess a format.
    """

    def __init__(self, file: Any) -> None:
        self._file, self.head = file, b""
        while len(self.head) < HEAD_BYTES and (more := file.read(HEAD_BYTES - len(self.head))):
            self.head += more
        self._unread = self.head

    def read(self, count: int) -> bytes:
        given, self._unread = self._unread[:count], self._unread[count:]
        return given or self._file.read(count)

    def seekable(self) -> bool:
        return hasattr(self._file, "seekable") and self._file.seekable()

    def seek(self, offset: int, whence: int = 0) -> int:
        self._unread = b""
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell() - len(self._unread)


def index_is_last(head: bytes) -> bool:
    """Whether these are the first bytes of an MP4 that can be read only from a file that can seek."""
    first = re.search(rb"moov|mdat", head)
    return head[4:8] in (b"ftyp", b"wide", b"free", b"mdat") and first is not None and first[0] == b"mdat"


def open_file(file: BinaryIO | Replay) -> InputContainer:
    replay = Replay(file)
    if index_is_last(replay.head) and not replay.seekable():
        raise NotAnImage(
            "This MP4 has its index at the end, so it cannot be read in pieces. "
            "Send the whole file to POST /v1/video, or stream WebM, fragmented MP4 or MPEG-TS."
        )
    options = _OPTIONS | {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
    try:
        return _open(replay, options if replay.seekable() else options | _PROMPTLY)
    except av.FFmpegError as error:
        if _SOUND_FILE.match(replay.head):
            raise _no_picture() from error
        if is_video(replay.head):
            raise DamagedImage("The video is cut short or damaged, and cannot be opened. Copy it again.") from error
        raise NotAnImage("This is not a video that mien reads. Send one such as MP4, WebM or MPEG-TS.") from error


def open_url(url: str) -> InputContainer:
    """No error quotes the address, which may hold a password."""
    if url.partition("://")[0] not in SCHEMES:
        raise Unreadable(f"An address must start with one of: {', '.join(f'{scheme}://' for scheme in SCHEMES)}.")
    options = {
        "format_whitelist": f"{_FORMATS},{_NETWORK_FORMATS}",
        "protocol_whitelist": ",".join([*SCHEMES, "rtp", "tls", "httpproxy"]),
        "rtsp_flags": "prefer_tcp",
        "tls_verify": "1",
        "ca_file": ssl.get_default_verify_paths().cafile or "",
    }
    try:
        return _open(url, _OPTIONS | _PROMPTLY | options, _SILENCE_S)
    except av.FFmpegError as error:
        cause = "It does not answer" if isinstance(error, av.ExitError) else error.strerror
        raise Unreadable(f"No video can be read from this address: {cause}. Check it, and any password.") from None


def is_live(url: str, container: InputContainer) -> bool:
    """Web and RTSP servers also hand out recordings, which have a length."""
    return not (url.startswith(("http", "rtsp")) and (container.duration or container.size))


def video_stream(container: InputContainer) -> VideoStream:
    """The first one that is not a cover picture."""
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        if container.streams.audio:
            raise _no_picture()
        raise DamagedImage("The video is cut short or damaged: it has no picture. Copy it again.")
    context = streams[0].codec_context
    codec = context.codec.canonical_name if context else "unknown"
    if codec not in _VIDEO_CODECS.split():
        raise NotAnImage(f"The video's codec is {codec}, which mien does not read. Export it as H.264, VP9 or AV1.")
    check_size(context.width, context.height)
    return streams[0]


def _open(source: Any, options: dict[str, str], timeout: float | None = None) -> InputContainer:
    return av.open(source, "r", container_options=options, metadata_errors="replace", timeout=timeout)


def _no_picture() -> NotAnImage:
    return NotAnImage("This has only sound, and no picture. Give a video.")
