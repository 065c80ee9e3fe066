"""Pictures against people, and what cannot be measured."""

import io

import cv2
import pytest
from films import film
from mien.imaging.video.reader import Video
from mien.training.reposing import Reposer
from support import SHARED, needs_shared, placed, portrait, rough_head

FPS = 10


@pytest.fixture(scope="module")
def listener(face):
    """Somebody who does nothing but blink, every three seconds."""
    reposer, grey = Reposer(rough_head(face.landmarks)), cv2.cvtColor(portrait(), cv2.COLOR_RGB2GRAY)
    eyes_open, shut = (reposer.move(grey, face.landmarks, blink=blink)[0] for blink in (0, 1))
    return lambda seconds: [shut if frame % 30 in (15, 16) else eyes_open for frame in range(seconds * FPS)]


def watch(analyzer, frames, fps=FPS, **options):
    stream = analyzer.stream(**options)
    results = [stream.push(frame, index / fps) for index, frame in enumerate(frames)]
    (person,) = stream.summary().people
    return person, results[-1].faces[0].signals


@pytest.mark.parametrize(
    "view",
    [
        lambda n: {},
        lambda n: {"x": 0.45 * n - 20},
        lambda n: {"scale": 0.7 + n / 200},
        lambda n: {"scale": 1 - n // 30 / 7},
    ],
    ids=["still", "panned", "zoomed", "rescaled"],
)
def test_a_compressed_photo_is_a_picture_that_never_faced_the_camera(analyzer, view):
    frames = [placed(portrait(), size=(320, 288), **view(index)) for index in range(8 * FPS)]
    recording = film(frames, options={"crf": "30", "g": "15"})
    person, signals = watch(analyzer, Video(io.BytesIO(recording)).frames())
    assert (person.picture, person.facing_s, person.looking_s, person.talking_s) == (True, 0, 0, 0)
    assert person.present_s == pytest.approx(7.9)
    assert not signals.facing


def test_a_short_while_does_not_tell(analyzer):
    assert watch(analyzer, [portrait()] * 20)[0].picture is None


def test_somebody_who_only_blinks_is_a_person(analyzer, listener):
    person, _ = watch(analyzer, listener(9))
    assert (person.picture, person.blinks, person.nods) == (False, 3, 0)
    assert (person.facing_s, person.looking_s) == pytest.approx((8.9, 8.9))


def test_somebody_whose_video_freezes_stays_a_person_but_does_not_face_the_camera(analyzer, listener):
    frames = listener(5)
    person, signals = watch(analyzer, frames + frames[-1:] * 60)
    assert (person.picture, signals.facing) == (False, False)
    assert person.facing_s == pytest.approx(5, abs=0.7)


def test_the_time_before_a_picture_comes_to_life_is_not_facing(analyzer, listener):
    person, signals = watch(analyzer, listener(1)[:1] * 80 + listener(6))
    assert (person.picture, signals.facing) == (False, True)
    assert 4 < person.facing_s <= 6


def test_of_a_tiny_face_nothing_is_made_up(analyzer):
    tiny = cv2.resize(portrait(), None, fx=0.15, fy=0.15, interpolation=cv2.INTER_AREA)
    person, signals = watch(analyzer, [placed(tiny, size=(96, 96))] * 80, min_face=10)
    unknown = {"talking_s", "turns", "talk_share", "expression_s", "blinks", "nods", "looking_s", "picture"}
    assert unknown.isdisjoint(person.to_dict())
    assert (signals.talking, signals.eyes_open, signals.looking) == (None, None, None)


@pytest.mark.parametrize(("fps", "known"), [(1, set()), (5, {"talking_s"}), (10, {"talking_s", "blinks", "nods"})])
def test_a_slow_stream_leaves_out_what_falls_between_its_frames(analyzer, fps, known):
    person, _ = watch(analyzer, [portrait()] * 4, fps)
    assert {"talking_s", "blinks", "nods"} & set(person.to_dict()) == known


@needs_shared
@pytest.mark.parametrize(
    ("clip", "picture"), [("inputs/hard/profile-photo.mp4", True), ("data/video/heads/mute-7.mp4", False)]
)
def test_real_pictures_and_people(analyzer, clip, picture):
    assert watch(analyzer, Video(SHARED / clip).frames(), 25)[0].picture is picture
