import os
import struct

import cv2
import numpy as np
import pytest
from mien import MienError
from mien.imaging import decode
from mien.imaging.video import Video
from mien.imaging.video_writer import VideoWriter
from support import portrait

FRAMES = 20
SCENE = cv2.GaussianBlur(portrait()[:240:2, ::2], (0, 0), 1)


def record(path, rgb=SCENE, codec="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 10, rgb.shape[1::-1])
    for step in range(FRAMES):
        writer.write(np.roll(rgb, 2 * step, 1)[..., ::-1].copy())
    writer.release()
    return bytearray(path.read_bytes())


def rewrite_box(mp4, kind, change):
    """Change the content of a box of the index, which is at the file's end, and the lengths of those round it."""
    start = mp4.rindex(kind) + 4
    end = start - 8 + int.from_bytes(mp4[start - 8 : start - 4])
    content = change(bytes(mp4[start:end]))
    for box in b"moov", b"trak", b"mdia", b"minf", b"stbl", *([b"stsd"] if kind == b"mp4v" else []), kind:
        place = mp4.rindex(box) - 4
        struct.pack_into(">I", mp4, place, int.from_bytes(mp4[place : place + 4]) + len(content) - (end - start))
    return mp4[:start] + content + mp4[end:]


def play(path):
    """The frames, and the message of any error after them."""
    frames = []
    try:
        frames.extend(Video(path).frames())
    except MienError as error:
        return frames, str(error)
    return frames, None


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
def test_a_phones_video_is_read_as_a_player_shows_it(tmp_path, matrix):
    mp4, (a, b, c, d) = record(tmp_path / "a.mp4", STORED[matrix]), np.array(matrix) << 16
    struct.pack_into(">5i", mp4, mp4.rindex(b"tkhd") + 44, a, b, 0, c, d)
    (tmp_path / "a.mp4").write_bytes(mp4)
    frames, error = play(tmp_path / "a.mp4")
    assert (len(frames), error) == (FRAMES, None)
    assert np.abs(frames[0].rgb - SCENE.astype(int)).mean() < 5


def test_a_rate_that_drops_in_the_dark_keeps_its_real_times(tmp_path):
    def slow_down(table):
        tick = int.from_bytes(table[-4:]) // 4
        return struct.pack(">6I", 0, 2, 10, 2 * tick, 10, 6 * tick)

    (tmp_path / "a.mp4").write_bytes(rewrite_box(record(tmp_path / "a.mp4"), b"stts", slow_down))
    frames, error = play(tmp_path / "a.mp4")
    assert np.diff([frame.time for frame in frames]) == pytest.approx([0.05] * 10 + [0.15] * 9)
    assert error is None


def test_pixels_that_are_not_square_are_stretched(tmp_path):
    mp4 = record(tmp_path / "a.mp4", cv2.resize(SCENE, (120, 120)))
    wide = rewrite_box(mp4, b"mp4v", lambda entry: entry + struct.pack(">I4sII", 16, b"pasp", 4, 3))
    (tmp_path / "a.mp4").write_bytes(wide)
    assert np.abs(play(tmp_path / "a.mp4")[0][0].rgb - SCENE.astype(int)).mean() < 5


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv", "a.avi"])
def test_a_video_that_was_cut_short_gives_what_it_has_and_says_so(tmp_path, name):
    whole = record(tmp_path / name, codec="mp4v" if name in ("a.mp4", "a.mov") else "MJPG")
    frames, error = play(tmp_path / name)
    assert (len(frames), error) == (FRAMES, None)
    (tmp_path / name).write_bytes(whole[: len(whole) // 2])
    frames, error = play(tmp_path / name)
    assert "cut short" in error
    # An MP4 that has lost the index at its end has nothing to play.
    assert 5 < len(frames) < 15 if name in ("a.mkv", "a.avi") else not frames


def test_what_follows_an_mp4_is_no_damage(tmp_path):
    (tmp_path / "a.mp4").write_bytes(record(tmp_path / "a.mp4") + b"Image_UTC_Data SEFH SEFT")
    frames, error = play(tmp_path / "a.mp4")
    assert (len(frames), error) == (FRAMES, None)


def test_a_bad_frame_is_reported_and_the_rest_are_played(tmp_path):
    avi = record(tmp_path / "a.avi", codec="MJPG")
    start = avi.index(b"\xff\xd8", len(avi) // 2)
    end = avi.index(b"\xff\xd9", start)
    avi[start:end] = bytes(end - start)
    (tmp_path / "a.avi").write_bytes(avi)
    frames, error = play(tmp_path / "a.avi")
    assert (len(frames), frames[-1].time) == (FRAMES - 1, pytest.approx(1.9))
    assert "damaged" in error


def test_the_pixel_limit_holds_for_videos(tmp_path, monkeypatch):
    record(tmp_path / "a.mp4")
    monkeypatch.setattr(decode, "MAX_PIXELS", 1000)
    with pytest.raises(MienError, match="160×120"):
        Video(tmp_path / "a.mp4")


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9.mp4"), "100%d 顔.mp4", "concat:a.mp4"], ids=ascii)
def test_any_name_is_only_a_name_and_a_jump_in_time_is_not_written_out(tmp_path, name):
    writer = VideoWriter(tmp_path / name, 10)
    for time in 0, 0.1, 36_000, 36_000.1:
        writer.write(time, SCENE)
    writer.close()
    frames, error = play(tmp_path / name)
    assert (frames[-1].time, error) == (pytest.approx(10.3), None)
