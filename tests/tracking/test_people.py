"""Who is who, through a whole meeting."""

import base64
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien import MienError
from mien.imaging.decode import load_rgb
from mien.imaging.video.reader import Video
from mien.training.data import Data
from support import SHARED, needs_shared, placed, portrait

SIZE = 352, 288
DARK, HER = np.zeros((288, 352, 3), np.uint8), placed(portrait(), size=SIZE)


@pytest.fixture(scope="module")
def strangers(analyzer):
    amounts = np.random.default_rng(0).normal(0, 1.6, (3, 50))
    return [placed(analyzer.synthesize(each), scale=0.6, size=SIZE) for each in amounts]


def show(stream, *scenes):
    """Each scene for a second. The tracks in the last frame of each, and every event."""
    runs = [[stream.push(scene) for _ in range(10)] for scene in scenes]
    events = [event for run in runs for result in run for event in result.events]
    return [[face.track for face in run[-1].faces] for run in runs], events


def test_people_come_back_in_another_place_and_size(analyzer, strangers):
    small = placed(portrait(), x=100, y=-60, scale=0.45, size=SIZE)
    tracks, _ = show(analyzer.stream(10), HER, *strangers, DARK, small, strangers[0])
    assert tracks == [[1], [2], [3], [4], [], [1], [2]]


def test_labels_never_pass_over_a_cut(analyzer, strangers):
    stream, alone = analyzer.stream(10), analyzer.stream(10).push(strangers[0]).faces[0]
    show(stream, HER, HER)
    (face,) = stream.push(strangers[0]).faces
    assert (face.track, face.age.years) == (2, pytest.approx(alone.age.years, abs=2))


def test_a_participant_is_never_split_and_a_visitor_is_not_them(analyzer, strangers):
    stream = analyzer.stream(10, participant="=Ann")
    both = placed(portrait(), x=-70, size=SIZE)
    both[:, 220:] = placed(strangers[1], x=110, scale=0.6, size=SIZE)[:, 220:]
    assert show(stream, HER, both, DARK, HER[..., ::-1] // 3 + strangers[0] // 2)[0] == [[1], [1, 2], [], [1]]
    assert [face.participant for face in stream.push(HER).faces] == ["=Ann"]
    assert [person.participant for person in stream.summary().people] == ["=Ann", None]


def test_the_embedding_is_what_compare_uses(analyzer, strangers):
    first, second = (analyzer.analyze(each, fields="embedding").faces[0].embedding for each in (HER, strangers[0]))
    assert np.linalg.norm(first) == pytest.approx(1, abs=1e-4)
    assert analyzer.compare(HER, strangers[0]).similarity == pytest.approx(max(first @ second, 0), abs=1e-4)


@needs_shared
def test_a_turned_face_that_comes_round_is_merged_with_its_person(analyzer):
    samples = [sample for sample in Data(SHARED / "data").load("train", "pointing04") if sample.face["pitch"] == 0]
    views, whole, merges = {(sample.name[:20], sample.face["yaw"]): sample.encoded for sample in samples}, [], set()
    for take in sorted({take for take, _ in views}):
        stream, turned = analyzer.stream(10), [load_rgb(views[take, yaw]) for yaw in (60, 45, 30, 15, 0)]
        _, events = show(stream, turned[-1], np.zeros_like(turned[0]), *turned)
        people = [(person.track, person.present_s) for person in stream.summary().people]
        whole.append(people == [(1, pytest.approx(5.9, abs=0.6))])
        merges |= {(event.track, event.was > 1) for event in events if event.type == "merge"}
    assert np.mean(whole) >= 0.9
    assert merges == {(1, True)}


@needs_shared
@pytest.mark.parametrize(
    ("name", "people"), [("speaker-view.mp4", 4), ("cuts.mp4", 6), ("camera-off.mp4", 1), ("room-in-a-tile.mp4", 4)]
)
def test_the_hard_calls_have_the_right_number_of_people(analyzer, name, people):
    stream = analyzer.stream()
    for frame in Video(SHARED / "inputs/hard" / name).frames():
        stream.push(frame)
    assert len(stream.summary().people) == people


@pytest.fixture(scope="module")
def saved(analyzer, strangers):
    stream = analyzer.stream(10)
    show(stream, strangers[0], HER)
    return stream.summary(), json.loads(json.dumps(stream.checkpoint()))


def test_another_stream_goes_on_from_a_checkpoint(analyzer, strangers, saved):
    summary, checkpoint = saved
    stream = analyzer.stream(10)
    stream.resume(checkpoint)
    assert stream.summary().to_dict() == summary.to_dict()
    assert show(stream, HER, strangers[1], strangers[0])[0] == [[2], [3], [1]]
    assert stream.summary().duration_s == pytest.approx(4.9)


def test_what_is_switched_off_does_not_come_back_with_a_checkpoint(analyzer, saved):
    stream = analyzer.stream(10, fields="box")
    stream.resume(saved[1])
    assert not {"gender", "age", "expression_s"} & stream.summary().to_dict()["people"][0].keys()


def places(value, path=()):
    yield path
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, part in parts:
        yield from places(part, (*path, key))


odd_values = st.sampled_from([None, True, -1, 0, 1e-30, 1e6, 1e11, 1e300, 2**70, "", "AAAA", [], [0], {}, {"x": 1}])


@given(st.data())
def test_a_checkpoint_that_was_tampered_with_is_refused_or_does_no_harm(analyzer, saved, data):
    checkpoint = json.loads(json.dumps(saved[1]))
    holder, key = data.draw(st.sampled_from([(checkpoint, "stream"), (checkpoint["people"], "2")]))
    part = inner = json.loads(base64.b64decode(holder[key]))
    *path, last = data.draw(st.sampled_from(list(places(inner))[1:]))
    for step in path:
        part = part[step]
    part[last] = data.draw(odd_values)
    holder[key] = base64.b64encode(json.dumps(inner).encode()).decode()
    stream = analyzer.stream(10)
    try:
        stream.resume(checkpoint)
    except MienError as error:
        assert (error.code, stream.summary().people) == ("bad_option", [])
    for frame in DARK, HER, HER:
        json.dumps([stream.push(frame).to_dict(), stream.summary().to_dict(), stream.checkpoint()], allow_nan=False)
