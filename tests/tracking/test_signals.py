"""Signals, on a real face animated with known motion. Hair and neck stay still, so it shows less than is asked."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien.imaging.video.reader import Video
from mien.tracking.gestures import Strokes
from mien.training.reposing import Reposer
from support import SHARED, needs_shared, portrait, rough_head


@pytest.fixture(scope="module")
def animate(analyzer, face):
    reposer = Reposer(rough_head(face.landmarks))
    grey = cv2.cvtColor(portrait()[:230, :280], cv2.COLOR_RGB2GRAY)

    def animate(fps, seconds, **motions):
        stream, results = analyzer.stream(fps), []
        for time in np.arange(seconds * fps) / fps:
            amounts = {name: motion(time) for name, motion in motions.items()}
            results.append(stream.push(reposer.move(grey, face.landmarks, **amounts)[0]))
        (person,) = stream.summary().people
        return person, [result.faces[0].signals for result in results]

    return animate


def swing(size, hertz, *bouts):
    """A sine during each (start, end), and rest otherwise."""
    return lambda time: sum(size * np.sin(2 * np.pi * hertz * (time - a)) for a, b in bouts if a <= time < b)


def ramp(size, start, end):
    return lambda time: size * np.clip((time - start) / (end - start), 0, 1)


@pytest.mark.parametrize("fps", [10, 30])
@pytest.mark.parametrize(
    ("motions", "nods", "shakes"),
    [
        ({"pitch": swing(-16, 2, (0.3, 1.3), (2.3, 2.8))}, 2, 0),
        ({"pitch": swing(-18, 1, (0.5, 1))}, 1, 0),
        ({"yaw": swing(12, 2, (0.3, 1.3), (2.3, 3.3))}, 0, 2),
        ({"yaw": swing(20, 0.6, (0.5, 1.33))}, 0, 0),
        ({"pitch": ramp(-18, 0.5, 0.8)}, 0, 0),
        ({"pitch": swing(10, 0.2, (0, 4))}, 0, 0),
    ],
    ids=["two nods", "one dip", "two shakes", "a glance", "looking down", "slow drift"],
)
def test_nods_and_shakes_are_counted(animate, fps, motions, nods, shakes):
    person, _ = animate(fps, 3.6, **motions)
    assert (person.nods, person.shakes, person.talking_s) == (nods, shakes, 0)


def test_talking_lasts_as_long_at_any_frame_rate(animate):
    speech = swing(0.4, 1.7, (0.5, 3.44))
    slow, fast = (animate(fps, 4, gape=lambda time: abs(speech(time)))[0] for fps in (10, 30))
    assert fast.talking_s == pytest.approx(3, abs=0.5)
    assert slow.talking_s == pytest.approx(fast.talking_s, rel=0.15)
    assert slow.nods == fast.nods == 0


def test_a_mouth_that_only_opens_is_not_talking(animate):
    assert animate(25, 2, gape=lambda time: 0.1 + ramp(0.5, 0.5, 0.8)(time))[0].talking_s == 0


def test_shut_eyes_are_noticed(animate):
    _, signals = animate(10, 3, blink=lambda time: float(1 <= time < 2))
    assert [signal.eyes_open for signal in signals] == [True] * 10 + [False] * 10 + [True] * 10


def test_turning_away_ends_facing(animate):
    _, signals = animate(10, 2, yaw=ramp(42, 0.5, 1.5))
    assert [signal.facing for signal in signals[:6] + signals[-5:]] == [True] * 6 + [False] * 5


@pytest.mark.parametrize("degrees", [-42, 42])
def test_somebody_who_looks_at_the_camera_from_the_edge_of_a_wide_picture_faces_it(analyzer, degrees):
    """Turning the camera away from a person changes their picture by a homography."""

    def lens(x, y):
        return np.array([[500, 0, x], [0, 500, y], [0, 0, 1]])

    turn = cv2.Rodrigues(np.radians([0, degrees, 0]))[0]
    wide = cv2.warpPerspective(portrait(), lens(640, 360) @ turn @ np.linalg.inv(lens(154, 120)), (1280, 720))
    (face,) = analyzer.stream().push(wide).faces
    assert abs(face.landmarks[:, 0].mean() - 640) > 400
    assert face.signals.facing


@needs_shared
@pytest.mark.parametrize(("clip", "people"), [("webcam-turning.mp4", 1), ("two-people.gif", 2)])
def test_tracks_survive_turning_and_rolling(analyzer, clip, people):
    stream = analyzer.stream()
    results = [stream.push(rgb, time) for time, rgb in Video(SHARED / "data/video" / clip).frames()]
    assert len(stream.summary().people) == people
    assert all(len(result.faces) == people for result in results)


@given(st.sampled_from([10, 15, 25, 30, 60]), st.floats(1.3, 2.2), st.floats(2, 20))
def test_strokes_are_counted_alike_at_any_rate(fps, hertz, size):
    strokes = Strokes(slowest=0.35, pause=0.5)
    for time in np.arange(0, 3 / hertz, 1 / fps):
        strokes.update(time, size * np.cos(2 * np.pi * hertz * time), least=1)
    assert strokes.count == 6


@needs_shared
def test_talking_agrees_with_a_real_sentence(analyzer):
    stream = analyzer.stream()
    talking = [
        stream.push(rgb, time).faces[0].signals.talking
        for time, rgb in Video(SHARED / "data/video/talking.mpg").frames()
    ]
    assert np.mean([said == (12 <= frame <= 55) for frame, said in enumerate(talking)]) >= 0.85


@pytest.mark.parametrize(("shift", "looking"), [(-0.27, False), (0, True), (0.27, False)])
def test_eyes_that_turn_aside_end_looking_but_not_facing(analyzer, face, shift, looking):
    pixels = portrait().copy()
    for eye in face.landmarks[36:42], face.landmarks[42:48]:
        inside = cv2.fillPoly(np.zeros(pixels.shape[:2], np.uint8), [eye.round().astype(np.int32)], 1)
        centre = (eye.mean(0) + shift * (eye[3] - eye[0])).round().astype(int)
        painted = cv2.circle(np.full_like(pixels, 200), centre.tolist(), 4, (40, 40, 40), cv2.FILLED)
        pixels[inside > 0] = painted[inside > 0]
    signals = analyzer.stream().push(pixels).faces[0].signals
    assert (signals.facing, signals.looking) == (True, looking)
