"""Talking, where there is sound. The mouths are a portrait's, moved in time with bursts of noise or against them."""

import io
from functools import cache

import av
import cv2
import numpy as np
import pytest
from mien.imaging.video.decoders import open_decoder
from mien.imaging.video.reader import Video
from mien.training.reposing import Reposer
from support import portrait, rough_head

FPS, RATE, SECONDS = 25, 16_000, 5
TIMES = np.arange(SECONDS * RATE) / RATE


def syllables(times, hertz=3.4):
    return np.abs(np.sin(np.pi * hertz * times))


def noise(size):
    return np.random.default_rng(0).normal(0, size, len(TIMES))


def voice(start, end, hertz=3.4):
    return noise(0.2) * syllables(TIMES, hertz) ** 3 * ((start <= TIMES) & (end > TIMES))


@pytest.fixture(scope="module")
def mouthing(face):
    reposer, grey = Reposer(rough_head(face.landmarks)), cv2.cvtColor(portrait()[:230, :280], cv2.COLOR_RGB2GRAY)
    opened = [reposer.move(grey, face.landmarks, gape=gape)[0] for gape in np.linspace(0, 0.4, 11)]
    return cache(lambda hertz=3.4: [opened[round(10 * syllables(n / FPS, hertz))] for n in range(SECONDS * FPS)])


def film(frames, sound, format="matroska", codec="aac", late_s=0, **muxer):
    """`late_s` puts the sound that much later in the file than the frames that it belongs to."""
    buffer, (height, width) = io.BytesIO(), frames[0].shape
    with av.open(buffer, "w", format, container_options={"max_interleave_delta": "1"} | muxer) as output:
        video = output.add_stream("libx264", FPS, width=width, height=height)
        audio = output.add_stream(codec, RATE, layout="mono")
        samples = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "fltp", "mono")
        samples.pts, samples.sample_rate = 0, RATE
        packets = [packet for grey in frames for packet in video.encode(av.VideoFrame.from_ndarray(grey, "gray"))]
        packets += video.encode(None) + audio.encode(samples) + audio.encode(None)
        output.mux(sorted(packets, key=lambda each: each.dts * each.time_base + late_s * (each.stream is audio)))
    return buffer.getvalue()


def attend(analyzer, frames):
    """From left to right."""
    stream = analyzer.stream(fields="box")
    *_, last = (stream.push(frame) for frame in frames)
    people = {person.track: person for person in stream.summary().people}
    return [people[face.track] for face in sorted(last.faces, key=lambda face: face.box.x)]


def frames_of(recording, **options):
    return Video(io.BytesIO(recording)).frames(**options)


@pytest.mark.parametrize("thin", [False, True])
@pytest.mark.parametrize("muxing", [{}, {"late_s": 1.5}, {"late_s": -1.5}, {"codec": "pcm_s16le"}], ids=str)
def test_a_mouth_talks_only_while_there_is_a_voice(analyzer, mouthing, muxing, thin):
    (person,) = attend(analyzer, frames_of(film(mouthing(), voice(1.5, 3.5), **muxing), thin=thin))
    assert person.turns == [pytest.approx([1.5, 3.5], abs=0.35)]
    assert person.talking_s == pytest.approx(2, abs=0.35)


@pytest.mark.parametrize("muxing", [{"format": "mpegts"}, {"format": "mp4", "movflags": "frag_keyframe+empty_moov"}])
def test_a_container_that_comes_in_pieces_brings_its_sound(analyzer, mouthing, muxing):
    data, decoder = film(mouthing(), voice(1.5, 3.5), **muxing), open_decoder("container")
    frames = [frame for start in range(0, len(data), 999) for frame in decoder.decode(data[start : start + 999])]
    (person,) = attend(analyzer, [*frames, *decoder.flush()])
    assert person.turns == [pytest.approx([1.5, 3.5], abs=0.35)]


@pytest.mark.parametrize("sound", [noise(0.05), 0.2 * np.sin(2 * np.pi * 440 * TIMES)], ids=["noise", "a note"])
def test_a_steady_sound_is_no_voice(analyzer, mouthing, sound):
    (person,) = attend(analyzer, frames_of(film(mouthing(), sound)))
    assert (person.talking_s, person.turns) == (0, [])


@pytest.mark.parametrize("sound", [0 * TIMES, voice(0, 1)[:RATE]], ids=["silent throughout", "ends early"])
def test_without_sound_the_lips_decide(analyzer, mouthing, sound):
    (person,) = attend(analyzer, frames_of(film(mouthing(), sound)))
    assert person.talking_s > SECONDS - 1


@pytest.mark.parametrize(("hertz", "speaker"), [(3.4, 0), (4.3, 1)])
def test_of_two_moving_mouths_the_one_that_follows_the_sound_speaks(analyzer, mouthing, hertz, speaker):
    pair = [np.hstack(each) for each in zip(mouthing(3.4), mouthing(4.3), strict=True)]
    people = attend(analyzer, frames_of(film(pair, voice(0, SECONDS, hertz))))
    assert people[speaker].talk_share > 0.85
    assert sum(person.talk_share for person in people) == pytest.approx(1)


@pytest.mark.parametrize("late_s", [-0.15, 0.15])
def test_the_speaker_is_told_with_the_sound_out_of_step(analyzer, mouthing, late_s):
    pair = [np.hstack(both) for both in zip(mouthing(), mouthing(2.3), strict=True)]
    speaker, other = attend(analyzer, frames_of(film(pair, np.roll(voice(0, SECONDS), round(late_s * RATE)))))
    assert other.talking_s < 1 < SECONDS - 1.5 < speaker.talking_s
