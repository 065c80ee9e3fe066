import json
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien import MienError
from mien.imaging.video.reader import Video
from mien.landmarks import landmark_error
from mien.training.data import Data
from support import SHARED, encode, needs_shared, placed, portrait

DARK = np.zeros((480, 640, 3), np.uint8)


def play(stream, scene, seconds, fps=25, start=0):
    """Push `scene(time)` for some seconds."""
    times = start + np.arange(round(seconds * fps)) / fps
    return [stream.push(scene(time) if callable(scene) else scene, time) for time in times]


def tracks(results):
    return {face.track for result in results for face in result.faces}


def events(results):
    return [(event.type, event.track) for result in results for event in result.events]


def noisy(pixels, time):
    noise = np.random.default_rng(round(time * 1000)).normal(0, 6, pixels.shape[:2])
    return (pixels + noise[..., None]).clip(0, 255).astype(np.uint8)


def test_a_moving_face_keeps_its_track_and_is_not_trailed(analyzer):
    def scene(time):
        return placed(portrait(), 180 * np.sin(3 * time), 40 * np.sin(5 * time), 25 * np.sin(2 * time), 1 + 0.1 * time)

    results = play(analyzer.stream(), scene, 3)
    assert events(results) == [("enter", 1)]
    stills = [analyzer.analyze(scene(result.time)).faces[0] for result in results]
    errors = [
        landmark_error(result.faces[0].landmarks, still.landmarks)
        for result, still in zip(results, stills, strict=True)
    ]
    assert np.percentile(errors, 95) < 2.5


@pytest.mark.parametrize("scale", [0.45, 1])
def test_a_noisy_still_is_steady_silent_and_settles(analyzer, scale):
    still = placed(portrait(), scale=scale)
    results = play(analyzer.stream(), lambda time: noisy(still, time), 4)
    faces = [result.faces[0] for result in results]
    raw = [analyzer.analyze(noisy(still, result.time)).faces[0] for result in results[:30]]
    smooth_shake, raw_shake = (np.abs(np.diff([f.landmarks for f in run], 2, axis=0)).mean() for run in (faces, raw))
    assert 0 < smooth_shake < raw_shake / 2
    assert {face.signals[:3] for face in faces} == {(True, False, True)}
    assert events(results) == [("enter", 1)]
    assert len({(face.gender, face.age) for face in faces[75:]}) == 1


@pytest.mark.parametrize("fps", [10, 30])
@pytest.mark.parametrize(("x", "scale"), [(-500, 0.5), (0, 1), (400, 3)])
def test_a_newcomer_is_found_within_half_a_second(analyzer, fps, x, scale):
    stream, empty = analyzer.stream(), np.full((720, 1280, 3), 110, np.uint8)
    assert not tracks(play(stream, empty, 0.3, fps))
    assert play(stream, placed(portrait(), x, scale=scale, size=(1280, 720)), 0.5, fps, start=0.3)[-1].faces


@pytest.mark.parametrize("dark_s", [0.4, 10, 15])
def test_a_camera_may_go_off(analyzer, dark_s):
    stream = analyzer.stream()
    before, dark = play(stream, placed(portrait()), 1, 10), play(stream, DARK, dark_s, 10, start=1)
    after = play(stream, placed(portrait(), 40, 10, 8), 1, 10, start=1 + dark_s)
    assert (tracks(before), tracks(dark), tracks(after)) == ({1}, set(), {1})
    assert events(dark + after) == ([("leave", 1), ("enter", 1)] if dark_s > 1 else [])
    # Somebody who was just there is found at once, and anybody else within half a second.
    unseen = sum(not result.faces for result in after)
    assert unseen <= (0 if dark_s <= 10 else 5)
    assert stream.summary().people[0].present_s == pytest.approx(1.9 - unseen / 10, abs=0.05)


def test_nobody_is_present_while_no_frames_come(analyzer):
    stream = analyzer.stream()
    results = play(stream, portrait(), 1) + play(stream, portrait(), 1, start=9)
    (person,) = stream.summary().people
    assert tracks(results) == {1}
    assert (person.present_s, person.facing_s, person.expression_s["smile"]) == pytest.approx([2, 2, 2], abs=0.1)
    assert stream.summary().duration_s == pytest.approx(10, abs=0.1)


def test_a_track_survives_something_passing_over_the_face(analyzer):
    hand = np.full((170, 110, 3), (205, 160, 135), np.uint8)
    results = play(analyzer.stream(), lambda time: placed(hand, 170 * (time - 1), -30, 15, onto=placed(portrait())), 2)
    assert tracks(results) == {1}
    assert results[-1].faces


def test_a_track_does_not_stick_to_the_background(analyzer):
    stream, room = analyzer.stream(), placed(portrait())
    play(stream, room, 0.5)
    room[150:290, 255:375] = placed(portrait()[180:, ::-1][:, 100:], scale=2)[150:290, 255:375]
    assert not tracks(play(stream, room, 1, start=0.5)[5:])


def test_tracks_carry_over_a_change_of_resolution(analyzer):
    pair, stream = placed(portrait(), -160, onto=placed(portrait()[:, ::-1], 160, scale=0.9)), analyzer.stream()
    for size in [(640, 480)] * 3 + [(320, 240)] * 3 + [(1280, 960)] * 3:
        faces = stream.push(cv2.resize(pair, size, interpolation=cv2.INTER_AREA)).faces
        assert [face.track for face in sorted(faces, key=lambda face: face.box.x)] == [1, 2]


def test_a_gallery_of_25_keeps_its_ids_when_a_tile_goes_dark(analyzer):
    gallery = np.tile(placed(portrait(), scale=0.5, size=(256, 144)), (5, 5, 1))
    gap, stream = gallery.copy(), analyzer.stream()
    gap[288:432, 512:768] = 0
    results = play(stream, gallery, 0.5, 10) + play(stream, gap, 2, 10, 0.5) + play(stream, gallery, 0.5, 10, 2.5)
    assert [len(result.faces) for result in results] == [25] * 5 + [24] * 20 + [25] * 5
    assert (
        len({(face.track, face.box.x // 256, face.box.y // 144) for result in results for face in result.faces}) == 25
    )


def test_max_faces_holds_in_a_stream(analyzer):
    row = placed(portrait(), -160, onto=placed(portrait(), 160, scale=0.7))
    results = play(analyzer.stream(max_faces=1), row, 1)
    assert tracks(results) == {1}
    assert all(result.truncated for result in results)


steps = st.sampled_from(["face", "dark", "junk", "reset"]), st.none() | st.floats(-50, 50) | st.just(float("nan"))


@given(st.lists(st.tuples(*steps), max_size=12))
def test_any_sequence_of_frames_and_times_adds_up(analyzer, script):
    stream, frames = analyzer.stream(), {"face": portrait(), "dark": DARK[:288, :320], "junk": b"junk"}
    for kind, time in script:
        if kind == "reset":
            stream.reset()
        elif kind == "junk" or time != time:
            with pytest.raises(MienError):
                stream.push(frames[kind], time)
        else:
            json.dumps(stream.push(frames[kind], time).to_dict(), allow_nan=False)
    summary = stream.summary()
    assert all(0 <= (p.talking_s or 0) <= p.present_s <= summary.duration_s + 1e-6 for p in summary.people)


@pytest.fixture(scope="module")
def sitters():
    """Studio portraits of different people, each neutral and smiling, before one wall and in one shirt."""
    fronts = [sample for sample in Data(SHARED / "data").load("test", "london") if sample.face["view"] == "front"]
    pictures = [
        np.dstack([sample.picture.pixels[40:330, 70:290]] * 3) for sample in sorted(fronts, key=lambda s: s.name)[:24]
    ]
    return list(zip(pictures[::2], pictures[1::2], strict=True))


def keeps_track(analyzer, before, after, dark_s):
    stream = analyzer.stream()
    results = play(stream, placed(before), 0.4, 5) + play(stream, DARK, dark_s, 5, start=0.4)
    return tracks(results + play(stream, placed(after), 0.6, 5, start=0.4 + dark_s)) == {1}


@needs_shared
@pytest.mark.parametrize("dark_s", [0, 3])
def test_somebody_else_in_the_same_place_gets_a_new_track(analyzer, sitters, dark_s):
    assert np.mean([keeps_track(analyzer, a, b, dark_s) for (a, _), (b, _) in combinations(sitters, 2)]) < 0.1


@needs_shared
def test_a_person_may_come_back_smiling(analyzer, sitters):
    assert np.mean([keeps_track(analyzer, neutral, smiling, 3) for neutral, smiling in sitters]) > 0.8


@needs_shared
def test_expression_follows_within_a_fifth_of_a_second(analyzer):
    stream, still, tracked = analyzer.stream(), [], []
    for time, rgb in Video(SHARED / "data/video/webcam-expressions.mp4").frames():
        still.append(analyzer.analyze(rgb, fields="expression").faces[0].expression)
        tracked.append(stream.push(rgb, time).faces[0].expression.label)
    held = [
        end for end in range(5, len(still)) if all(e.scores[still[end].label] > 0.8 for e in still[end - 5 : end + 1])
    ]
    assert len({still[end].label for end in held}) > 1
    assert all(tracked[end] == still[end].label for end in held)


@needs_shared
@pytest.mark.parametrize("quality", [95, 70])
@pytest.mark.parametrize("way", [1, -1])
def test_a_lost_track_is_not_revived_by_a_moving_background(analyzer, quality, way):
    stream, frames = analyzer.stream(), Video(SHARED / "data/video/foreman.264").frames()
    results = [stream.push(encode(rgb[:, ::way], quality=quality), time) for time, rgb in frames]
    assert all(result.faces for result in results[:180])
    assert not tracks(results[193:])


@needs_shared
def test_people_who_cross_keep_their_tracks(analyzer, sitters):
    (front, _), (behind, _) = sitters[:2]

    def scene(time):
        return placed(front, 200 - 130 * time, onto=placed(behind, 130 * time - 200, scale=0.9))

    results = play(analyzer.stream(), scene, 3)
    first, last = (
        [face.track for face in sorted(result.faces, key=lambda face: face.box.x)]
        for result in (results[0], results[-1])
    )
    assert last == first[::-1]
    assert tracks(results) == {1, 2}


@needs_shared
@pytest.mark.parametrize(("name", "people"), [("two-people.gif", 2), ("three-people.gif", 3), ("foreman.264", 1)])
def test_real_clips_have_one_track_a_person(analyzer, name, people):
    stream = analyzer.stream()
    results = [stream.push(rgb, time) for time, rgb in Video(SHARED / "data/video" / name).frames()]
    assert len(results[0].faces) == len(tracks(results)) == people
