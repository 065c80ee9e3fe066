"""Every real face, and nothing else."""

import math

import cv2
import numpy as np
import pytest
from mien import MienError
from mien.geometry import apply, square_affine
from mien.landmarks import landmark_error
from mien.training.masking import wear_mask
from skimage import data
from support import SHARED, needs_shared, placed, portrait

HARD = SHARED / "inputs/hard"


def grey():
    return cv2.cvtColor(portrait(), cv2.COLOR_RGB2GRAY)


@pytest.mark.parametrize("degrees", [70, 90, 135, 178, -170, -135, -90, -70])
def test_a_face_is_the_same_at_any_roll(analyzer, face, degrees):
    (turned,) = analyzer.analyze(placed(portrait(), degrees=degrees)).faces
    expected = apply(square_affine(320, 240, 1, degrees), face.landmarks - (160, 144))
    assert landmark_error(turned.landmarks, expected) < 2.5
    assert -180 <= turned.pose.roll <= 180
    assert math.remainder(turned.pose.roll - face.pose.roll - degrees, 360) == pytest.approx(0, abs=3)
    assert turned.pose[:2] == pytest.approx(face.pose[:2], abs=4)
    assert (turned.gender.label, turned.expression.label, turned.score > 0.9) == ("female", "smile", True)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_group_keeps_its_small_faces(analyzer, turns):
    scene = None
    for x, y, scale in (-400, 100, 0.4), (250, 0, 1.2), (-150, -200, 0.5):
        scene = placed(portrait(), x, y, scale=scale, size=(1280, 720), onto=scene)
    upright, turned = (analyzer.analyze(np.rot90(scene, each)).faces for each in (0, turns))
    assert len(upright) == 3
    assert [max(face.box[2:]) for face in turned] == pytest.approx([face.box.height for face in upright], rel=0.06)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_box_or_a_crop_may_be_turned(analyzer, turns):
    (found,) = analyzer.analyze(picture := np.rot90(portrait(), turns)).faces
    assert landmark_error(analyzer.analyze(picture, box=found.box).faces[0].landmarks, found.landmarks) < 3
    (cropped,) = analyzer.analyze(np.rot90(portrait()[70:175, 103:208], turns), cropped=True).faces
    assert math.remainder(cropped.pose.roll - found.pose.roll, 360) == pytest.approx(0, abs=4)


def test_a_stream_finds_a_tile_that_lies_on_its_side(analyzer):
    alone = placed(portrait(), x=-160)
    both, stream = placed(portrait(), x=160, degrees=90, onto=alone), analyzer.stream(fps=5)
    rolls = [
        sorted(round(face.pose.roll / 90) for face in stream.push(each).faces) for each in [alone] * 10 + [both] * 55
    ]
    assert (rolls[9], rolls[-1]) == ([0], [0, 1])


def test_a_stream_follows_a_face_right_round(analyzer):
    stream = analyzer.stream()
    for degrees in range(0, 400, 4):
        (face,) = stream.push(placed(portrait(), degrees=degrees)).faces
        assert (face.track, abs(face.pose.roll) <= 180) == (1, True)
        assert abs(math.remainder(face.pose.roll - degrees, 360)) < 10


def test_a_masked_face_is_found_and_its_smile_is_in_doubt(analyzer, face):
    pictures = [wear_mask(np.random.default_rng(seed), grey(), face.landmarks) for seed in range(12)]
    masked = [found for picture in pictures for found in analyzer.analyze(picture).faces]
    assert [each.score > 0.9 for each in masked] == [True] * 12
    smiles = sorted(each.expression.scores["smile"] for each in masked)
    assert smiles[-2] < 0.85 < face.expression.probability
    assert np.median(smiles) < 0.6


def test_an_age_range_holds_the_estimate_and_widens_where_less_is_seen(analyzer, face):
    (small,) = analyzer.analyze(cv2.resize(portrait(), None, fx=0.2, fy=0.2, interpolation=cv2.INTER_AREA)).faces
    for age in face.age, small.age:
        assert 0 <= age.low < age.years < age.high
    assert 10 < face.age.high - face.age.low < small.age.high - small.age.low


def test_min_score_decides_what_is_left_out(analyzer):
    scene = np.hstack([portrait(), data.chelsea()[:288], data.coffee()[:288]])
    real, doubtful, *_ = sorted((face.score for face in analyzer.analyze(scene, min_score=0).faces), reverse=True)
    assert 0 < doubtful < 0.5 < real
    for least, count in (doubtful * 0.99, 2), (doubtful * 1.01, 1):
        assert len(analyzer.analyze(scene, min_score=least).faces) == count
    assert analyzer.stream(min_score=1).push(portrait()).faces == []
    assert analyzer.analyze(data.coffee(), cropped=True, min_score=0.9).faces[0].score < 0.5
    with pytest.raises(MienError, match="min_score"):
        analyzer.analyze(portrait(), min_score=50)


@needs_shared
@pytest.mark.parametrize(("name", "roll"), [("sideways.jpg", -90), ("upside-down.jpg", 180), ("black-mask.jpg", 0)])
def test_the_hard_faces_are_found(analyzer, name, roll):
    (face,) = analyzer.analyze(HARD / name).faces
    assert abs(math.remainder(face.pose.roll - roll, 360)) < 15


@needs_shared
def test_an_emoji_is_no_face(analyzer):
    assert analyzer.analyze(HARD / "emoji.png").faces == []
