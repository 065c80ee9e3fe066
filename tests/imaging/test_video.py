import gc
import io
import os
import socket
import tempfile
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from films import SCENE, difference, film, moving, packets, play
from mien.imaging import decode
from mien.imaging.video.reader import Sound, Video, VideoFrame
from support import SHARED, encode, needs_shared

FRAMES = 20
FAST = {"movflags": "faststart"}
GREY = cv2.cvtColor(SCENE, cv2.COLOR_RGB2GRAY)


class Pipe:
    """It cannot seek, and gives little at a time."""

    def __init__(self, data):
        self._data = io.BytesIO(data)

    def read(self, count):
        return self._data.read(min(count, 300))


def remuxed(data, path, **muxer):
    with av.open(io.BytesIO(data)) as source, av.open(str(path), "w", container_options=muxer) as output:
        stream = output.add_stream_from_template(source.streams.video[0], opaque=True)
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    return path.read_bytes()


def assert_shows(frame, rgb):
    assert difference(frame.rgb, rgb) < 5
    assert np.corrcoef(frame.grey.ravel(), cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    ("format", "codec", "kept"),
    [
        ("mp4", "libx264", {}),
        ("mp4", "libx264", {"pix_fmt": "yuv420p10le"}),
        ("mp4", "libx264rgb", {"pix_fmt": "rgb24"}),
        ("mp4", "libx265", {"options": {"x265-params": "log-level=none"}}),
        ("mp4", "libsvtav1", {}),
        ("3gp", "mpeg4", {}),
        ("mov", "prores", {"pix_fmt": "yuv422p10le"}),
        ("mov", "png", {"pix_fmt": "gray16be"}),
        ("matroska", "ffv1", {"pix_fmt": "gbrp10le"}),
        ("webm", "libvpx", {"bit_rate": 10**6}),
        ("webm", "libvpx-vp9", {}),
        ("avi", "libx264", {}),
        ("avi", "mjpeg", {"pix_fmt": "yuvj422p"}),
        ("avi", "rawvideo", {"pix_fmt": "yuyv422"}),
        ("avi", "rawvideo", {"pix_fmt": "bgr24"}),
        ("asf", "wmv2", {}),
        ("flv", "flv", {}),
        ("flv", "libx264", {}),
        ("ogg", "libvpx", {"bit_rate": 10**6}),
        ("mpeg", "mpeg2video", {}),
        ("mpegts", "libx264", {}),
        ("yuv4mpegpipe", "rawvideo", {}),
        ("h264", "libx264", {}),
        ("hevc", "libx265", {"options": {"x265-params": "log-level=none"}}),
    ],
    ids=str,
)
def test_every_format_gives_its_frames_at_their_times(format, codec, kept):
    scene = np.dstack([GREY] * 3) if "gray" in kept.get("pix_fmt", "") else SCENE
    frames, error = play(film(moving(rgb=scene), format, codec, **kept))
    assert error is None
    assert [frame.time for frame in frames] == pytest.approx(np.arange(FRAMES) / 10)
    assert_shows(frames[7], moving(rgb=scene)[7])


@pytest.mark.parametrize("format", ["matroska", "mpegts", "flv", "avi", "h264"])
def test_a_pipe_reads_as_a_file_does(format):
    data = film(moving(), format, sound=None if format == "h264" else "libmp3lame", piped=True)
    frames, error = play(Pipe(data))
    assert Video(Pipe(data)).fps == 10
    assert error is None
    assert [frame.time for frame in frames] == pytest.approx(np.arange(FRAMES) / 10)
    assert_shows(frames[-1], moving()[-1])


def test_an_index_at_the_end_needs_a_file_that_can_seek():
    data = film(moving())
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        assert len(play(file)[0]) == FRAMES
        assert not file.closed
    assert "POST /v1/video" in str(play(Pipe(data))[1])


def test_grey_is_the_decoders_own_plane_and_frames_are_freed_at_once():
    data = film(moving())
    frame, stored = play(data)[0][0], next(av.open(io.BytesIO(data)).decode())
    assert np.array_equal(frame.grey, stored.to_ndarray()[:120])
    assert np.shares_memory(frame.grey, frame.grey)
    gc.collect()
    del frame
    assert gc.collect() == 0


def test_deep_video_gives_the_grey_of_plain_video():
    deep, plain = (play(film([SCENE], "matroska", "ffv1", pix_fmt=name))[0][0] for name in ("yuv420p12le", "yuv420p"))
    assert deep.grey.dtype == np.uint8
    assert difference(deep.grey, plain.grey) < 1


@pytest.mark.parametrize(
    ("transfer", "black_half_white"), [(16, [0, 106, 148]), (18, [0, 112, 191])], ids=["pq", "hlg"]
)
def test_hdr_is_shown_at_a_plain_screens_brightness(transfer, black_half_white):
    """The levels are those of 0, 38 and 203 nits."""
    rgb = np.broadcast_to(np.repeat(np.uint8(black_half_white), 16)[:, None], (16, 48, 3))
    frame = av.VideoFrame.from_ndarray(rgb.copy(), "rgb24").reformat(format="yuv420p10le")
    frame.color_trc = transfer
    assert VideoFrame(0, frame).rgb[8, 8::16, 1] == pytest.approx([0, 127, 249], abs=6)


# A display matrix (a, b, c, d) shows the stored point (x, y) at (ax + cy, bx + dy).
STORED = {
    (0, 1, -1, 0): np.rot90(SCENE),
    (-1, 0, 0, -1): SCENE[::-1, ::-1],
    (0, -1, 1, 0): np.rot90(SCENE, -1),
    (-1, 0, 0, 1): SCENE[:, ::-1],
    (1, 0, 0, -1): SCENE[::-1],
    (0, 1, 1, 0): SCENE.swapaxes(0, 1),
    (0, -1, -1, 0): SCENE[::-1, ::-1].swapaxes(0, 1),
}


@pytest.mark.parametrize("matrix", STORED, ids=str)
def test_a_phones_video_is_read_as_a_player_shows_it(matrix):
    a, b, c, d = (entry << 16 for entry in matrix)
    frames, error = play(film([STORED[matrix]] * FRAMES, matrix=[a, b, 0, c, d, 0, 0, 0, 1 << 30]))
    assert (len(frames), error) == (FRAMES, None)
    assert_shows(frames[0], SCENE)
    assert_shows(frames[-1], SCENE)


@pytest.mark.parametrize("format", ["mp4", "matroska", "mpegts"])
def test_pixels_that_are_not_square_are_stretched(format):
    assert_shows(play(film([cv2.resize(SCENE, (120, 120))] * 3, format, aspect=Fraction(4, 3)))[0][0], SCENE)


def test_each_frame_has_its_own_size_and_time_goes_on_where_recordings_are_joined():
    turned = np.ascontiguousarray(np.rot90(SCENE))
    frames, _ = play(film(moving(), "mpegts") + film([turned] * FRAMES, "mpegts"))
    assert [frame.grey.shape for frame in frames] == [(120, 160)] * FRAMES + [(160, 120)] * FRAMES
    assert [frame.time for frame in frames] == pytest.approx(np.arange(2 * FRAMES) / 10)
    assert_shows(frames[-1], turned)


@pytest.mark.parametrize("format", ["mp4", "matroska", "avi"])
def test_a_rate_that_drops_in_the_dark_keeps_its_real_times(format):
    times = np.cumsum([0] + [0.05] * 10 + [0.15] * 8 + [4]).tolist()
    frames, error = play(film(moving(), format, "mpeg4", times=times))
    assert error is None
    assert [frame.time for frame in frames] == pytest.approx(times)


def test_the_first_frame_is_at_zero_and_stamps_that_stand_still_do_not_stop_the_clock():
    mkv = film(moving(6), "matroska", "mjpeg", pix_fmt="yuvj420p")
    with av.open(io.BytesIO(mkv)) as source, av.open(stuck := io.BytesIO(), "w", "matroska") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet, stamp in zip(source.demux(), [7000, 7100, 7100, 7100, 7400, 7500], strict=False):
            packet.stream, packet.pts, packet.dts = stream, stamp, stamp
            output.mux(packet)
    times = [frame.time for frame in play(stuck.getvalue())[0]]
    assert (times[:2], times[4:]) == ([0, 0.1], [0.4, 0.5])
    assert min(np.diff(times)) > 0.03


SOUND = {
    "sound that lasts longer": lambda format: film(moving(), format, sound="libmp3lame", sound_s=5),
    "sound that ends sooner": lambda format: film(moving(), format, sound="libmp3lame", sound_s=0.5),
    "bytes after its end": lambda format: film(moving(), format) + b"Image_UTC_Data SEFH SEFT" * 20,
    "padding after its end": lambda format: film(moving(), format) + bytes(4096),
}


@pytest.mark.parametrize("format", ["mp4", "matroska", "avi"])
@pytest.mark.parametrize("oddity", SOUND)
def test_a_sound_file_is_not_called_damaged(format, oddity):
    frames, error = play(SOUND[oddity](format))
    assert (len(frames), error) == (FRAMES, None)


def test_an_edit_list_hides_frames_without_damage():
    frames, error = play(film(moving(), times=[(step - 5) / 10 for step in range(FRAMES)]))
    assert ([frame.time for frame in frames], error) == (pytest.approx(np.arange(15) / 10), None)
    assert_shows(frames[0], moving()[5])


def test_a_browsers_recording_may_stop_anywhere():
    webm = film(moving(), "webm", "libvpx", piped=True, muxer={"live": "1"})
    assert [play(data)[1] for data in (webm, webm[:-50], webm + b"trailing bytes")] == [None] * 3


def test_a_recording_that_starts_between_key_frames_begins_at_the_next():
    frames, error = play(b"".join(packets(moving(40), "h264")[3:]))
    assert (len(frames), error) == (30, None)
    assert_shows(frames[0], moving()[10])


HARMS = {
    "cut": lambda data, half: data[:half],
    "end zeroed": lambda data, half: data[:half].ljust(len(data), b"\0"),
    "middle zeroed": lambda data, half: data[:half] + bytes(half // 4) + data[half + half // 4 :],
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("codec", ["libx264", "mpeg4", "mjpeg"])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_damaged_video_gives_what_it_has_and_says_so(tmp_path, name, codec, harm):
    kept = {"pix_fmt": "yuvj420p"} if codec == "mjpeg" else {"gop_size": 10}
    if name == "a.mp4":
        whole = remuxed(film(moving(100), "mp4", codec, **kept), tmp_path / name, **FAST)
    else:
        whole = film(moving(100), "avi" if name == "a.avi" else "matroska", codec, **kept)
    assert play(whole)[1] is None
    frames, error = play(HARMS[harm](whole, len(whole) // 2))
    assert error.code == "damaged_image"
    assert "cut short" in str(error) or harm != "cut"
    assert 25 <= len(frames) < 100
    assert (difference(frames[-1].rgb, moving(100)[-1]) < 8) == (harm == "middle zeroed")


def test_an_mp4_that_has_lost_its_index_has_nothing_to_play():
    frames, error = play(film(moving())[:3000])
    assert (frames, error.code) == ([], "damaged_image")
    assert "cut short" in str(error)


def test_a_bad_frame_is_reported_and_the_rest_are_played():
    avi = bytearray(film(moving(), "avi", "mjpeg", pix_fmt="yuvj420p"))
    start = avi.index(b"\xff\xd8", len(avi) // 2)
    end = avi.index(b"\xff\xd9", start)
    avi[start:end] = bytes(end - start)
    frames, error = play(bytes(avi))
    assert (len(frames), frames[-1].time) == (FRAMES - 1, pytest.approx(1.9))
    assert "damaged" in str(error)


@pytest.mark.parametrize(
    ("format", "codec"), [("mp4", "aac"), ("ogg", "libopus"), ("wav", "pcm_s16le"), ("mp3", "libmp3lame")]
)
def test_sound_alone_is_named(format, codec):
    assert "only sound" in str(play(film([], format, sound=codec, sound_s=1))[1])


def test_sound_comes_on_the_frames_clock():
    items = list(Video(io.BytesIO(film(moving(), "mpegts", sound="aac"))).play())
    times = [item.time for item in items if isinstance(item, Sound)]
    assert (times[0], times[-1]) == pytest.approx((0, 2), abs=0.05)


def test_other_formats_and_codecs_are_refused():
    assert play(film(moving(), "nut", "mpeg4"))[1].code == "not_an_image"
    assert play(encode(SCENE, "PNG"))[1].code == play(b"")[1].code == "not_an_image"
    assert "snow" in str(play(film(moving(3), "avi", "snow"))[1])


def test_a_playlist_opens_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.ts").write_bytes(film(moving(), "mpegts"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        lists = {
            "a.ffconcat": "ffconcat version 1.0\nfile a.ts\n",
            "a.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.ts\n#EXT-X-ENDLIST\n",
            "b.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nhttp://127.0.0.1:{port}/a.ts\n#EXT-X-ENDLIST\n",
        }
        for name, text in lists.items():
            (tmp_path / name).write_text(text)
            assert play(tmp_path / name)[1].code == play(text.encode())[1].code == "not_an_image"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert play("file://" + str(tmp_path / "a.ts"))[1].code == "unreadable"


def test_the_pixel_limit_holds_from_the_header_and_when_the_size_changes(monkeypatch):
    monkeypatch.setattr(decode, "MAX_PIXELS", 160 * 120)
    large = [cv2.resize(SCENE, (640, 480))] * 3
    with pytest.raises(decode.TooLarge, match="640×480"):
        Video(io.BytesIO(film(large)))
    frames, error = play(b"".join(packets(moving(200), "h264") + packets(large, "h264")))
    assert (len(frames), error.code) == (200, "too_large")


@pytest.mark.parametrize(("fps", "step"), [(5, 1), (10, 1), (25, 2), (30, 3), (60, 5)])
def test_thinning_keeps_evenly_spaced_frames_and_the_last(fps, step):
    data = film(moving(31), fps=fps)
    every, (thinned, error) = play(data)[0], play(data, thin=True)
    assert ([frame.time for frame in thinned], error) == ([frame.time for frame in every[::step]], None)
    assert all(np.array_equal(kept.grey, frame.grey) for kept, frame in zip(thinned, every[::step], strict=True))


def test_thinning_keeps_all_of_a_slow_stretch():
    times = [step / 50 for step in range(50)] + [1 + step / 4 for step in range(12)]
    thinned, _ = play(film(moving(62), fps=50, times=times), thin=True)
    assert [frame.time for frame in thinned if frame.time > 1] == pytest.approx(times[51:])
    assert len(thinned) < 30


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9.mp4"), "100%d 顔.jpg", "concat:a.mp4"], ids=ascii)
def test_any_name_is_only_a_name(tmp_path, name):
    (tmp_path / name).write_bytes(film(moving()))
    assert len(play(tmp_path / name)[0]) == FRAMES


@needs_shared
def test_a_recording_that_was_never_finished():
    frames, error = play(SHARED / "inputs/hard/unfinished.mkv")
    assert (len(frames), error.code) == (22, "damaged_image")


@needs_shared
def test_a_phone_that_is_turned_keeps_its_face(analyzer):
    (frames, error), stream = play(SHARED / "inputs/hard/turned-phone.webm"), analyzer.stream()
    results = [stream.push(frame.grey, frame.time) for frame in frames]
    assert [(result.image, len(result.faces)) for result in results] == [((640, 360), 1)] * 40 + [((360, 640), 1)] * 40
    assert error is None
