"""Videos for the tests, encoded as they are needed."""

import io
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import wraps

import av
import cv2
import numpy as np
from mien import MienError
from mien.imaging.video.reader import Video
from support import portrait

SCENE = cv2.GaussianBlur(portrait()[:240:2, ::2], (0, 0), 1)
TONE_HZ = 440
ENCODERS = {
    "h264": ("libx264", {"tune": "zerolatency"}),
    "hevc": ("libx265", {"tune": "zerolatency", "x265-params": "log-level=none:open-gop=0"}),
    "vp8": ("libvpx", {"deadline": "realtime", "lag-in-frames": "0", "b": "1M"}),
    "vp9": ("libvpx-vp9", {"deadline": "realtime", "lag-in-frames": "0", "b": "1M"}),
    "av1": ("libsvtav1", {"preset": "12", "svtav1-params": "pred-struct=1"}),
}


def moving(count=20, rgb=SCENE):
    return [np.roll(rgb, 2 * step, 1) for step in range(count)]


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()


def _on_its_own_thread(encode):
    """Run as root, SVT-AV1 gives the thread that calls it real-time priority, and its children would starve others."""

    @wraps(encode)
    def run(*arguments, **options):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(encode, *arguments, **options).result()

    return run


@_on_its_own_thread
def film(
    pictures,
    format="mp4",
    codec="libx264",
    fps=10,
    times=None,
    sound=None,
    sound_s=None,
    muxer=None,
    piped=False,
    **kept,
):
    """A file's bytes. `sound` is the codec of a tone, and `kept` are attributes of the video stream."""
    buffer, tick = io.BytesIO(), Fraction(1, 1000 if times else fps)
    if piped:  # the muxer cannot go back to fill in lengths
        buffer = type("Pipe", (io.BytesIO,), {"seekable": lambda self: False})()
    with av.open(buffer, "w", format, container_options=muxer) as output:
        if pictures:
            height, width = pictures[0].shape[:2]
            matrix, aspect = kept.pop("matrix", None), kept.pop("aspect", None)
            video = output.add_stream(codec, fps, width=width, height=height, time_base=tick, **kept)
            video.set_display_matrix(matrix)
            if aspect:
                video.codec_context.sample_aspect_ratio = aspect
        tone = _tone(output, sound, sound_s or len(pictures) / fps) if sound else []
        for index, rgb in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
            frame.pts, frame.time_base = round(times[index] / tick) if times else index, tick
            output.mux(video.encode(frame))
            while tone and tone[0].pts * tone[0].time_base < frame.time:
                output.mux(tone.pop(0))
        output.mux((video.encode(None) if pictures else []) + tone)
    return buffer.getvalue()


def _tone(output, codec, seconds):
    stream = output.add_stream(codec, 48_000, layout="mono")
    wave = 0.3 * np.sin(2 * np.pi * TONE_HZ * np.arange(round(48_000 * seconds)) / 48_000)
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
    frame.pts, frame.sample_rate, frame.time_base = 0, 48_000, Fraction(1, 48_000)
    return stream.encode(frame) + stream.encode(None)


@_on_its_own_thread
def packets(pictures, input, key_every=10, **options):
    """One encoded frame each, as a call's sender makes them."""
    name, usual = ENCODERS[input]
    encoder = av.CodecContext.create(name, "w")
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.framerate = "yuv420p", Fraction(1, 25), 25
    encoder.gop_size, encoder.thread_count = key_every, 1
    encoder.options = {"keyint_min": str(key_every)} | usual | options
    frames = [av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24") for rgb in pictures]
    for index, frame in enumerate(frames):
        frame.pts = index
    return [bytes(packet) for frame in (*frames, None) for packet in encoder.encode(frame)]


def play(source, **options):
    """The frames of a file or of its bytes, and any error after them."""
    frames = []
    try:
        frames.extend(Video(io.BytesIO(source) if isinstance(source, bytes) else source).frames(**options))
    except MienError as error:
        return frames, error
    return frames, None


def sound_of(path):
    """A file's codec of sound, and its samples at 8 kHz from time zero."""
    with av.open(str(path)) as container:
        resampler = av.AudioResampler("flt", "mono", 8000)
        parts = [part for frame in container.decode(audio=0) for part in resampler.resample(frame)]
        return container.streams.audio[0].codec.canonical_name, np.hstack([part.to_ndarray()[0] for part in parts])
