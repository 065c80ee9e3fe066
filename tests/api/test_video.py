import base64
import json
import time
from itertools import pairwise
from pathlib import Path

import films
import numpy as np
import pytest
from support import SHARED, assert_problem, encode, eventually, needs_shared, on_linux, placed, portrait, running_server

PICTURES = [placed(portrait(), x=step, size=(352, 288)) for step in range(30)]
END = '{"type": "end"}'
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}


def converse(server, query, messages):
    """Every reply but the summary that follows the `end`, and that."""
    with server.stream(query, max_queue=None) as socket:
        for message in *messages, END:
            socket.send(message)
        replies = [json.loads(socket.recv(60))]
        while replies[-1]["type"] != "summary":
            replies.append(json.loads(socket.recv(60)))
    return replies[:-1], replies[-1]


def timed(data, time, **more):
    return json.dumps({"type": "frame", "image": base64.b64encode(data).decode(), "time": time, **more})


def i420(rgb):
    return films.av.VideoFrame.from_ndarray(rgb, "rgb24").to_ndarray(format="yuv420p").tobytes()


def assert_followed(results, summary, count, seconds):
    assert [result["frame"] for result in results] == list(range(count))
    assert {face["track"] for result in results for face in result["faces"]} == {1}
    assert all(result["faces"] for result in results)
    assert [person["present_s"] for person in summary["people"]] == [pytest.approx(seconds, abs=0.01)]


@pytest.mark.parametrize("mode", ["every", "live"])
@pytest.mark.parametrize("input", [*films.ENCODERS, "i420"])
def test_every_input_is_followed_in_both_modes(server, input, mode):
    packets = list(map(i420, PICTURES[:10])) if input == "i420" else films.packets(PICTURES[:10], input)
    messages = [timed(packet, step / 10) for step, packet in enumerate(packets)]
    assert_followed(*converse(server, f"mode={mode}&input={input}&width=352&height=288", messages), 10, 0.9)


def test_the_end_answers_the_frames_that_the_decoder_holds(server):
    packets = films.packets(PICTURES, "h264", tune="film", bf="3")
    assert_followed(*converse(server, "mode=every&input=h264&fps=10", packets), 30, 2.9)


@pytest.mark.parametrize(
    ("format", "codec", "muxer"),
    [("webm", "libvpx", None), ("mp4", "libx264", FRAGMENTED), ("mpegts", "libx264", None)],
)
def test_a_container_may_be_cut_anywhere_and_brings_its_times(server, format, codec, muxer):
    data = films.film(PICTURES, format, codec, muxer=muxer, piped=True, bit_rate=10**6)
    cuts = [0, *np.sort(np.random.default_rng(0).integers(1, len(data), 40)), len(data)]
    pieces = [data[start:end] for start, end in pairwise(cuts)]
    assert_followed(*converse(server, "mode=every&input=container", pieces), 30, 2.9)


def test_a_stream_goes_on_from_the_next_good_frame_and_at_another_size(server):
    first, larger = films.packets(PICTURES, "h264"), films.packets([placed(portrait())] * 5, "h264")
    replies, summary = converse(server, "mode=every&input=h264", [*first[5:], b"junk", *larger])
    results = [reply for reply in replies if reply["type"] == "result"]
    assert {(reply["code"], reply["frame"]) for reply in replies if reply not in results} == {("damaged_image", None)}
    assert [result["image"]["width"] for result in results] == [352] * 20 + [640] * 5
    assert_followed(results, summary, 25, 0.96)


def test_a_raw_frame_may_change_its_size_and_one_of_the_wrong_length_costs_only_itself(server):
    messages = i420(PICTURES[0]), b"short", timed(i420(placed(portrait())), 1, width=640, height=480)
    (small, wrong, large), _ = converse(server, "mode=every&input=i420&width=352&height=288", messages)
    assert (small["image"]["width"], wrong["code"], wrong["frame"]) == (352, "damaged_image", 1)
    assert (large["image"]["width"], len(large["faces"]), large["frame"]) == (640, 1, 2)


def test_live_video_that_falls_behind_is_all_decoded_and_its_newest_frame_answered(server):
    packets = films.packets([placed(portrait(), x=step % 40) for step in range(200)], "h264", key_every=999)
    results, _ = converse(server, "input=h264&min_face=8&detector=cascade&fps=2", packets)
    assert (results[-1]["frame"], len(results[-1]["faces"]) > 0) == (199, True)
    assert results[-1]["dropped"] == 200 - len(results) > 0


def test_live_bursts_lose_no_frame_and_are_spread_over_their_time(server):
    frame, results = encode(PICTURES[0]), []
    with server.stream(max_queue=None) as socket:
        began = time.monotonic()
        for second in range(3):
            time.sleep(max(began + second - time.monotonic(), 0))
            for _ in range(25):
                socket.send(frame)
        results = [json.loads(socket.recv(60)) for _ in range(75)]
    assert results[-1]["dropped"] == 0
    assert np.median(np.diff([result["time"] for result in results])) == pytest.approx(0.04, abs=0.01)


def test_decoders_of_huge_frames_count_against_the_servers_memory(analyzer):
    huge = films.packets([np.zeros((2160, 3840, 3), np.uint8)], "h264")
    with running_server(MIEN_MAX_BYTES="9000000", MIEN_MAX_HELD_BYTES="9000000") as server:
        (refusal, result), _ = converse(server, "mode=every&input=h264", huge + films.packets(PICTURES[:1], "h264"))
    assert (refusal["code"], len(result["faces"])) == ("too_large", 1)


def post(server, query="", **body):
    reply = server.http.post(f"/v1/video?{query}", **body)
    assert (reply.status_code, reply.headers["content-type"]) == (200, "application/x-ndjson")
    return [json.loads(line) for line in reply.text.splitlines()]


@pytest.fixture(scope="module")
def recording():
    """An MP4 with its index at the end, too large to be kept in memory."""
    data = films.film(PICTURES, fps=25, options={"qp": "0"}, gop_size=1)
    assert (len(data) > 1_000_000, data.index(b"moov") > data.index(b"mdat")) == (True, True)
    return data


def test_a_recording_gets_a_line_for_each_frame_and_its_summary(server, recording):
    for body in {"content": recording}, {"files": {"file": ("meeting.mp4", recording)}}:
        *results, summary = post(server, **body)
        assert_followed(results, summary, 30, 1.16)
    (alone,) = post(server, "frames=false&fields=box", content=recording)
    assert alone["people"][0]["present_s"] == summary["people"][0]["present_s"]


@needs_shared
def test_a_damaged_recording_gives_its_frames_its_summary_and_an_error(server):
    *results, summary, error = post(server, content=(SHARED / "inputs/hard/unfinished.mkv").read_bytes())
    assert (bool(results), summary["type"], error["code"]) == (True, "summary", "damaged_image")


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"content": b""}, 415),
        ({"content": b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile:///etc/hostname\n#EXT-X-ENDLIST\n"}, 415),
        ({"content": films.film([], "mp4", sound="aac", sound_s=1)}, 415),
        ({"content": films.film(PICTURES)[:3000]}, 422),
        ({"files": {"video": ("a.mp4", b"x")}}, 400),
        ({"files": [("file", ("a.mp4", b"x"))] * 2}, 400),
        ({"content": b"junk", "headers": {"content-type": "multipart/form-data; boundary=b"}}, 400),
    ],
)
def test_what_is_no_recording_gets_a_status_of_its_own(server, body, status):
    assert_problem(server.http.post("/v1/video", **body), status)


@on_linux
def test_a_spooled_recording_has_no_name_a_limit_and_ends_with_its_caller(analyzer, tmp_path):
    def spools():
        links = [str(link.readlink()) for each in server.workers for link in Path(f"/proc/{each.pid}/fd").iterdir()]
        return [link for link in links if link.startswith(str(tmp_path))]

    long = films.film(PICTURES * 20, "mpegts", options={"preset": "ultrafast", "qp": "5"}) * 3
    with running_server(TMPDIR=str(tmp_path), MIEN_MAX_VIDEO_BYTES=str(len(long))) as server:
        assert_problem(server.http.post("/v1/video", content=iter([long, b"x"])), 413)
        with server.begin_post("/v1/video?frames=false&detector=cascade&min_face=8", long) as caller:
            assert b" 200 " in caller.recv(999)
            assert (len(spools()), list(tmp_path.iterdir())) == (1, [])
        eventually(lambda: server.metric('mien_requests_total{route="/v1/video",status="499"}') == 1)
        eventually(lambda: server.metric("mien_busy_workers") == server.metric("mien_spooled_bytes") == 0)
        assert (spools(), server.metric("mien_streams")) == ([], 0)
        assert server.metric("mien_frames_total") < 600
