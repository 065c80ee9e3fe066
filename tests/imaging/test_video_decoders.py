import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import av
import cv2
import numpy as np
import pytest
from films import ENCODERS, SCENE, difference, film, moving, packets
from mien import MienError
from mien.imaging import decode
from mien.imaging.video.decoders import open_decoder

PICTURES = moving(30)
LIVE = {"options": {"tune": "zerolatency"}, "gop_size": 10}
CONTAINERS = {
    "webm": lambda pictures: film(pictures, "webm", "libvpx", sound="libopus", piped=True, bit_rate=10**6),
    "mkv": lambda pictures: film(pictures, "matroska", sound="libopus", piped=True, **LIVE),
    "mp4": lambda pictures: film(pictures, muxer={"movflags": "empty_moov+frag_every_frame"}, piped=True, **LIVE),
    "ts": lambda pictures: film(pictures, "mpegts", sound="aac", piped=True, **LIVE),
}


def outcomes(decoder, messages):
    """The frames of all messages, and the codes of their errors."""
    frames, codes = [], []
    for time, message in messages:
        try:
            frames.extend(decoder.decode(message, time))
        except MienError as error:
            codes.append(error.code)
    return frames, codes


def pieces(data, length):
    return [(None, data[start : start + length]) for start in range(0, len(data), length)]


def assert_true_to_their_times(frames):
    assert max(difference(frame.rgb, PICTURES[frame.time]) for frame in frames) < 6


@pytest.mark.parametrize("input", ENCODERS)
def test_a_frame_comes_out_of_the_call_that_brought_it_on_any_thread(input):
    decoder = open_decoder(input)
    for index, packet in enumerate(packets(PICTURES, input)):
        time = 1.7e9 + index / 30 if index % 2 else None
        with ThreadPoolExecutor(1) as thread:
            (frame,) = thread.submit(decoder.decode, packet, time).result()
        assert frame.time == time
        assert difference(frame.rgb, PICTURES[index]) < 6
    assert not decoder.flush()


def test_times_stay_with_frames_that_are_reordered():
    sent = packets(PICTURES, "h264", 30, tune="psnr", bf="1", b_strategy="0")
    order = [0, *(index for pair in range(1, 29, 2) for index in (pair + 1, pair)), 29]
    decoder = open_decoder("h264")
    frames, _ = outcomes(decoder, zip(order, sent, strict=True))
    assert len(frames) < 30
    frames += decoder.flush()
    assert [frame.time for frame in frames] == list(range(30))
    assert_true_to_their_times(frames)
    assert len(outcomes(decoder, enumerate(packets(PICTURES, "h264")))[0]) == 30


@pytest.mark.parametrize("input", ENCODERS)
def test_a_stream_that_starts_between_key_frames_begins_at_the_next(input):
    frames, _ = outcomes(open_decoder(input), list(enumerate(packets(PICTURES, input)))[3:])
    assert [frame.time for frame in frames] == list(range(10, 30))
    assert_true_to_their_times(frames)


@pytest.mark.parametrize("input", ENCODERS)
def test_lost_packets_cost_only_the_frames_up_to_the_next_key_frame(input):
    sent = list(enumerate(packets(PICTURES, input)))
    frames, _ = outcomes(open_decoder(input), sent[:4] + sent[6:])
    assert [frame.time for frame in frames[-20:]] == list(range(10, 30))
    assert_true_to_their_times(frames if input in ("hevc", "av1") else frames[-20:])  # the others cannot tell


def test_frames_that_build_on_a_torn_one_are_left_out():
    sent = list(enumerate(packets(PICTURES, "h264")))
    sent[10] = 10, sent[10][1][: len(sent[10][1]) // 2]
    frames, codes = outcomes(open_decoder("h264"), sent)
    assert ([frame.time for frame in frames], codes) == ([*range(10), *range(20, 30)], ["damaged_image"])


@pytest.mark.parametrize("input", ENCODERS)
def test_a_bad_packet_costs_only_itself(input):
    sent = list(enumerate(packets(PICTURES, input)))
    frames, codes = outcomes(open_decoder(input), [*sent[:4], (0, b"junk" * 30), (0, b""), *sent[4:]])
    assert (len(frames), codes) == (30, ["damaged_image"] * 2)
    assert_true_to_their_times(frames)


@pytest.mark.parametrize("input", ["h264", "hevc"])
def test_parameter_sets_may_come_in_a_message_of_their_own(input):
    first = packets(PICTURES, input)[0]
    cut, decoder = first.rindex(b"\0\0\x01"), open_decoder(input)
    assert [len(decoder.decode(part)) for part in (first[:cut], first[cut:])] == [0, 1]


@pytest.mark.parametrize("input", ENCODERS)
def test_the_size_may_change_within_the_limit(input, monkeypatch):
    monkeypatch.setattr(decode, "MAX_PIXELS", 160 * 120)
    sizes = (160, 120), (640, 480), (120, 160)
    sent = [packets([cv2.resize(SCENE, size)], input)[0] for size in sizes]
    frames, codes = outcomes(open_decoder(input), enumerate(sent))
    assert ([frame.grey.shape for frame in frames], codes) == ([(120, 160), (160, 120)], ["too_large"])


def test_raw_frames_of_any_size():
    decoder = open_decoder("i420", 160, 120)
    planes = av.VideoFrame.from_ndarray(SCENE, "rgb24").to_ndarray(format="yuv420p")
    (frame,) = decoder.decode(planes.tobytes(), 2.5)
    assert (frame.time, frame.grey.tolist()) == (2.5, planes[:120].tolist())
    assert difference(frame.rgb, SCENE) < 4
    odd = bytes(range(15)) + bytes([128] * 12)
    for size in (5, 3), None:
        (frame,) = decoder.decode(odd, size=size)
        assert np.array_equal(frame.grey, np.arange(15).reshape(3, 5))
        assert frame.rgb.shape == (3, 5, 3)


def test_raw_frames_need_their_true_size():
    decoder = open_decoder("i420", 4, 2)
    for data, size, hint in (bytes(13), None, "4×2 has 12 bytes"), (b"", (40_000, 2), "limit"), (b"", (0, 2), "width"):
        with pytest.raises(MienError, match=hint):
            decoder.decode(data, size=size)
    assert len(decoder.decode(bytes(12))) == 1
    with pytest.raises(MienError, match="width"):
        open_decoder("i420")


@pytest.mark.parametrize("length", [7, 1000, 10**6])
@pytest.mark.parametrize("container", CONTAINERS)
def test_a_container_may_be_cut_anywhere(container, length):
    with closing(open_decoder("container")) as decoder:
        frames, codes = outcomes(decoder, pieces(CONTAINERS[container](PICTURES), length))
        # In MPEG-TS only what follows a frame shows that it is complete.
        assert (len(frames), codes) == (28 if container == "ts" else 30, [])
        frames += decoder.flush()
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 10)
    assert difference(frames[-1].rgb, PICTURES[-1]) < 6


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_first_frames_come_promptly_and_closing_ends_the_thread(container):
    data, threads = CONTAINERS[container](PICTURES), threading.active_count()
    for taken in 0, 1, 99:
        decoder = open_decoder("container")
        frames = decoder.decode(data[: len(data) // 3])
        assert len([frame for _, frame in zip(range(taken), frames, strict=False)]) >= min(taken, 3)
        decoder.close()
        assert threading.active_count() == threads


def test_a_piece_is_decoded_only_as_far_as_it_is_read(monkeypatch):
    with closing(open_decoder("container")) as decoder:
        frames = iter(decoder.decode(CONTAINERS["webm"](PICTURES)))
        next(frames)
        monkeypatch.setattr(decode, "MAX_PIXELS", 1)
        with pytest.raises(MienError, match="limit"):
            next(frames)


def test_a_transport_stream_may_be_joined_late_and_lose_a_piece():
    sent = pieces(CONTAINERS["ts"](moving(80)), 1000)
    with closing(open_decoder("container")) as decoder:
        frames, codes = outcomes(decoder, sent[7:40] + sent[46:])
        frames += decoder.flush()
    assert set(codes) <= {"damaged_image"}
    assert 50 < len(frames) < 70
    assert difference(frames[0].rgb, moving(80)[10]) < 6
    assert difference(frames[-1].rgb, moving(80)[-1]) < 6


@pytest.mark.parametrize(
    ("data", "hint"),
    [
        (lambda: film(PICTURES), "POST /v1/video"),
        (lambda: film([], "webm", sound="libopus", sound_s=2, piped=True), "only sound"),
        (lambda: b"no video " * 200_000, "not a video"),
        (lambda: CONTAINERS["mp4"](PICTURES) + b"\x7f\0\0\0free" + bytes(65 << 20), "held no frame"),
    ],
)
def test_what_cannot_be_streamed_is_refused_until_a_new_stream(data, hint):
    with closing(open_decoder("container")) as decoder:
        for piece in data(), b"more":
            with pytest.raises(MienError, match=hint):
                list(decoder.decode(piece))
        assert not list(decoder.flush())
        assert len(list(decoder.decode(CONTAINERS["webm"](PICTURES)))) == 30
