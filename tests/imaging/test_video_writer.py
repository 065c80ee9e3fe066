import io
import os
import shutil

import av
import numpy as np
import pytest
from films import SCENE, TONE_HZ, difference, film, moving, play, sound_of
from mien.errors import DamagedImage
from mien.imaging.video.reader import Sound, Video
from mien.imaging.video.writer import VideoWriter
from playwright.sync_api import sync_playwright
from support import needs

PLAY = """async () => {
    const video = document.querySelector("video");
    await video.play();
    await new Promise((ended, failed) => { video.onended = ended; video.onerror = () => failed(video.error.message); });
    return [video.videoWidth, video.getVideoPlaybackQuality().totalVideoFrames, video.webkitAudioDecodedByteCount > 0];
}"""


def copy(data, path, keep=lambda item: True):
    video = Video(io.BytesIO(data))
    writer = VideoWriter(path, video.fps, video.bit_rate, video.sound)
    for item in filter(keep, video.play()):
        writer.write_sound(item) if isinstance(item, Sound) else writer.write(item.time, item.rgb)
    writer.close()
    return path


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9.mp4"), "100%d 顔.mp4", "concat:a.mp4"], ids=ascii)
def test_any_name_is_only_a_name_and_each_frame_keeps_its_time(tmp_path, name):
    times, writer = [0, 0.1, 0.13, 0.5, 36_000, 36_000.1], VideoWriter(tmp_path / name, 10)
    for time in times:
        writer.write(time, SCENE)
    writer.close()
    frames, error = play(tmp_path / name)
    assert ([frame.time for frame in frames], error) == (pytest.approx(times), None)
    assert (tmp_path / name).stat().st_size < 10_000


def test_an_odd_size_is_padded_and_another_is_letterboxed(tmp_path):
    writer = VideoWriter(tmp_path / "a.mp4", 10)
    for time, rgb in enumerate([SCENE[:119, :159], SCENE[:, :60]]):
        writer.write(time, rgb)
    writer.close()
    first, second = (frame.rgb for frame in play(tmp_path / "a.mp4")[0])
    assert difference(first[:119, :159], SCENE[:119, :159]) < 6
    assert difference(second, np.pad(SCENE[:, :60], [(0, 0), (50, 50), (0, 0)])) < 6
    data = (tmp_path / "a.mp4").read_bytes()
    stream = av.open(io.BytesIO(data)).streams.video[0]
    assert (stream.name, stream.pix_fmt) == ("h264", "yuv420p")
    assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize(
    ("format", "sound", "saved"),
    [
        ("mp4", "aac", "aac"),
        ("mpegts", "aac", "aac"),
        ("matroska", "libopus", "opus"),
        ("matroska", "libmp3lame", "aac"),
        ("mpegts", "mp2", "aac"),
        ("mov", "pcm_s16le", "aac"),
    ],
)
def test_the_sound_is_kept(tmp_path, format, sound, saved):
    codec, samples = sound_of(copy(film(moving(), format, sound=sound, sound_s=3), tmp_path / "a.mp4"))
    assert (codec, len(samples) / 8000) == (saved, pytest.approx(3, abs=0.1))
    assert np.abs(np.fft.rfft(samples[8000:16000])).argmax() == TONE_HZ


def test_sound_that_is_missing_becomes_silence(tmp_path):
    data = film(moving(30), "mpegts", sound="mp2")
    _, samples = sound_of(copy(data, tmp_path / "a.mp4", lambda item: not 1 < item.time < 2))
    loudness = [samples[round(8000 * time) :][:400].std() for time in (0.8, 1.2, 1.8, 2.2)]
    assert loudness == pytest.approx([0.21, 0, 0, 0.21], abs=0.03)


def test_a_copy_is_no_larger_than_a_thrifty_source(tmp_path):
    noise = np.random.default_rng(0).integers(0, 40, (100, 120, 160, 1), np.uint8)
    data = film(list(np.array(moving(100)) // 2 + noise), options={"crf": "34"})
    assert copy(data, tmp_path / "a.mp4").stat().st_size < 1.2 * len(data)


def test_what_an_mp4_cannot_hold_is_the_sources_fault_and_not_the_disks(tmp_path):
    with pytest.raises(DamagedImage, match="does not fit"):
        VideoWriter(tmp_path / "a.mp4", 10).write(0, np.zeros((2, 20_000, 3), np.uint8))
    assert not list(tmp_path.iterdir())


@needs("chromium")
def test_chromium_plays_it_with_sound(tmp_path):
    with sync_playwright() as playwright:
        flags = ["--autoplay-policy=no-user-gesture-required"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        for sound in "aac", "libopus", "pcm_s16le":
            copy(film(moving(10), "matroska", sound=sound), tmp_path / f"{sound}.mp4")
            (tmp_path / "page.html").write_text(f"<video src={sound}.mp4></video>")
            page.goto((tmp_path / "page.html").as_uri())
            assert page.evaluate(PLAY) == [160, 10, True], sound
