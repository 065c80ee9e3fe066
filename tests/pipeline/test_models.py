"""The other detector and the other prebuilt model, as a caller meets them."""

import cv2
import numpy as np
import pytest
from mien import Analyzer
from mien.landmarks import landmark_error
from mien.training.reposing import Reposer
from skimage import data
from support import placed, portrait, rough_head


@pytest.fixture(scope="module", params=["default", "2.5d"])
def model(request):
    return Analyzer(request.param, device="cpu")


def test_every_model_gives_depths_with_the_nose_in_front(model, face):
    result = model.analyze(portrait(), fields="landmarks,landmarks_3d")
    (found,), width = result.faces, np.ptp(face.landmarks[:, 0])
    assert result.model == model.model.name
    assert landmark_error(found.landmarks, face.landmarks) < 2
    assert np.array_equal(found.landmarks_3d[:, :2], found.landmarks)
    depths = found.landmarks_3d[:, 2]
    assert depths.argmax() == 30
    assert 0.4 * width < depths[30] - depths[[0, 16]].mean() < width


@pytest.mark.parametrize("side", [-1, 1])
def test_a_turn_shows_in_the_pose_and_in_the_depths(model, face, side):
    grey = cv2.cvtColor(portrait(), cv2.COLOR_RGB2GRAY)
    turned, _ = Reposer(rough_head(face.landmarks)).move(grey, face.landmarks, yaw=35 * side)
    (found,) = model.stream(fields="pose,landmarks_3d").push(turned).faces
    assert found.pose.label == ("left" if side < 0 else "right")
    assert side * (found.landmarks_3d[36, 2] - found.landmarks_3d[45, 2]) > 10


def test_the_head_model_searches_on_top_of_the_usual_fit(analyzer):
    usual, head = (each.analyze(portrait(), fields="fit,landmarks").faces[0] for each in (analyzer, Analyzer("2.5d")))
    assert head.fit.evaluations > usual.fit.evaluations + 20
    assert not np.array_equal(head.landmarks, usual.landmarks)


def test_the_cascade_leads_to_the_same_fit(analyzer, face):
    (found,) = analyzer.analyze(portrait(), detector="cascade").faces
    assert landmark_error(found.landmarks, face.landmarks) < 2
    assert analyzer.analyze(data.coffee(), detector="cascade").faces == []


def test_the_cascade_finds_a_newcomer_to_a_stream(analyzer):
    stream, scene = analyzer.stream(detector="cascade"), placed(portrait())
    assert stream.push(np.full_like(scene, 110)).faces == []
    assert [len(stream.push(scene).faces) for _ in range(13)][-1] == 1


@pytest.mark.parametrize("degrees", [-45, 45])
def test_a_rolled_face_is_found(analyzer, face, degrees):
    (found,) = analyzer.analyze(placed(portrait(), degrees=degrees)).faces
    assert found.pose.roll == pytest.approx(face.pose.roll + degrees, abs=2)


def test_a_mirror_image_gets_the_same_labels(analyzer, face):
    (found,) = analyzer.analyze(portrait()[:, ::-1]).faces
    assert (found.gender.label, found.expression.label) == (face.gender.label, face.expression.label)
    assert found.age.label == face.age.label
    turned, _ = Reposer(rough_head(face.landmarks)).move(portrait()[..., 1].copy(), face.landmarks, yaw=12)
    ages = [analyzer.analyze(each).faces[0].age.years for each in (turned, turned[:, ::-1])]
    assert ages[0] == pytest.approx(ages[1], abs=3)
