import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien import Analyzer, MienError
from mien.classifiers.labels import AGE_BANDS
from mien.landmarks import MIRRORED, landmark_error
from mien.pipeline.outputs import DEFAULT_FIELDS
from skimage import data
from support import encode, placed, portrait


def test_the_astronaut_is_described(analyzer):
    (face,) = analyzer.analyze(data.astronaut(), fields=[*DEFAULT_FIELDS, "eyes", "fit"]).faces
    assert face.eyes.left == pytest.approx([204, 101], abs=3)
    assert face.eyes.right == pytest.approx([247, 104], abs=3)
    assert face.landmarks.shape == (68, 2)
    assert (face.gender.label, face.expression.label, face.pose.label) == ("female", "smile", "frontal")
    assert 25 < face.age.years < 55
    assert face.confidence > 0.9
    assert face.texture_similarity > 0.6
    assert sum(face.expression.scores.values()) == pytest.approx(1)
    assert face.fit.evaluations > 20


def test_arrays_bytes_and_paths_agree(analyzer, face, tmp_path):
    (tmp_path / "a.png").write_bytes(encode(portrait(), "PNG"))
    for source in tmp_path / "a.png", encode(portrait(), "PNG"), np.asfortranarray(portrait()):
        assert landmark_error(analyzer.analyze(source).faces[0].landmarks, face.landmarks) < 0.3


def test_a_mirror_image_has_mirrored_landmarks_and_angles(analyzer, face):
    (mirrored,) = analyzer.analyze(portrait()[:, ::-1]).faces
    assert landmark_error(mirrored.landmarks[MIRRORED] * (-1, 1) + (319, 0), face.landmarks) < 3
    assert mirrored.pose[:3] == pytest.approx((-face.pose.yaw, face.pose.pitch, -face.pose.roll), abs=4)


@pytest.mark.parametrize("degrees", [-35, 20])
def test_roll_is_positive_clockwise(analyzer, face, degrees):
    (turned,) = analyzer.analyze(placed(portrait(), degrees=degrees)).faces
    assert turned.pose.roll - face.pose.roll == pytest.approx(degrees, abs=2.5)


def test_faces_come_largest_first_and_can_be_limited(analyzer):
    scene = None
    for x, scale in (-440, 0.4), (300, 1.5), (-160, 0.8):
        scene = placed(portrait(), x, scale=scale, size=(1280, 720), onto=scene)
    everyone, two = analyzer.analyze(scene), analyzer.analyze(scene, max_faces=2)
    widths = [face.box.width for face in everyone.faces]
    assert np.divide(widths, widths[0]) == pytest.approx([1, 0.8 / 1.5, 0.4 / 1.5], abs=0.03)
    assert [face.box.width for face in two.faces] == pytest.approx(widths[:2])
    assert two.to_dict()["truncated"]
    assert "truncated" not in analyzer.analyze(scene, max_faces=3).to_dict()
    assert len(analyzer.analyze(scene, min_face=65).faces) == 2


@pytest.mark.parametrize("side", [48, 400, 2000])
def test_a_face_that_fills_the_picture_is_found(analyzer, side):
    (face,) = analyzer.analyze(cv2.resize(portrait()[70:175, 103:208], (side, side))).faces
    assert face.box.width > 0.7 * side


def test_a_box_is_clipped_at_the_border_but_landmarks_are_not(analyzer):
    (face,) = analyzer.analyze(portrait()[:, 122:]).faces
    assert face.box.x == 0
    assert face.landmarks[:, 0].min() < 0


def test_box_and_cropped_skip_detection(analyzer, face):
    assert landmark_error(analyzer.analyze(portrait(), box=face.box).faces[0].landmarks, face.landmarks) < 2.5
    assert landmark_error(analyzer.analyze(portrait(), cropped=True).faces[0].landmarks, face.landmarks) < 2.5


@pytest.mark.parametrize("name", ["brick", "coffee", "grass", "rocket", "text"])
def test_scenes_without_people_have_no_face_and_forced_fits_admit_it(analyzer, face, name):
    scene = getattr(data, name)()
    assert analyzer.analyze(scene).faces == []
    (forced,) = analyzer.analyze(scene, box=(30, 30, 120, 140)).faces
    assert forced.confidence < 0.2
    assert forced.texture_similarity < face.texture_similarity


@given(st.sampled_from([1, 2, 3, 31, 500]), st.sampled_from([1, 2, 33, 2000]), st.booleans(), st.integers(0, 99))
def test_any_array_gives_a_consistent_finite_answer(analyzer, height, width, flat, seed):
    pixels = np.random.default_rng(seed).integers(0, 1 if flat else 256, (height, 2 * width, 3), np.uint8)[:, ::2]
    analyzer.analyze(pixels)
    result = analyzer.analyze(pixels, cropped=True)
    json.dumps(result.to_dict(), allow_nan=False)
    (face,) = result.faces
    assert face.confidence < 0.5
    assert AGE_BANDS[face.age.label][0] <= face.age.years <= AGE_BANDS[face.age.label][1]
    assert ("left" in face.pose.label, "up" in face.pose.label) == (face.pose.yaw < -15, face.pose.pitch >= 12)


@given(st.floats(0, 319), st.floats(0, 287), st.floats(1, 1e6), st.floats(1, 1e6))
def test_any_box_gives_a_finite_answer(analyzer, x, y, width, height):
    result = analyzer.analyze(portrait(), box=(x, y, width, height)).to_dict()
    json.dumps(result, allow_nan=False)
    box = result["faces"][0]["box"]
    assert 0 <= box["x"] <= box["x"] + box["width"] <= 320.01


def test_only_the_fields_asked_for_are_returned(analyzer):
    assert set(analyzer.analyze(portrait()).to_dict()["faces"][0]) == set(DEFAULT_FIELDS) - {"labels"}
    assert set(analyzer.analyze(portrait(), fields="age, box").to_dict()["faces"][0]) == {"age", "box"}


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"colour": "red"}, "max_faces"),
        ({"fields": "mood"}, "expression"),
        ({"max_faces": 0}, "greater than or equal to 1"),
        ({"max_faces": "1.5"}, "integer"),
        ({"min_face": "nan"}, "number"),
        ({"box": "1,2,3"}, "x,y,width,height"),
        ({"box": (900, 0, 50, 50)}, "outside"),
        ({"box": (0, 0, 50, 50), "cropped": True}, "one of them"),
        ({"cropped": "perhaps"}, "boolean"),
        ({"optimizer": "magic"}, "simplex"),
        ({"model": "../elsewhere"}, "default"),
    ],
)
def test_a_bad_option_says_what_is_valid(analyzer, options, hint):
    with pytest.raises(MienError, match=hint):
        analyzer.analyze(portrait(), **options)


def test_a_bad_image_spoils_no_other_in_a_batch(analyzer):
    first, bad, last = analyzer.analyze_batch([portrait(), b"junk", np.zeros((50, 50, 3), np.uint8)])
    assert (len(first.faces), bad.code, last.faces) == (1, "not_an_image", [])


def test_threads_get_the_same_answer(analyzer, face):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(analyzer.analyze, [portrait(), portrait()[::-1]] * 20))
    assert all(result.faces[0].to_dict() == face.to_dict() for result in results[::2])


def test_what_is_disabled_is_not_even_loaded(analyzer, tmp_path):
    folder = shutil.copytree(analyzer.model.bundle.folder, tmp_path / "mine")
    (folder / "expression.npz").unlink()
    with pytest.raises(MienError, match=r"expression\.npz"):
        Analyzer(folder)
    discreet = Analyzer(folder, disable=["expression"])
    result = discreet.analyze(portrait())
    assert (result.model, result.faces[0].expression, result.faces[0].gender.label) == ("mine", None, "female")
    with pytest.raises(MienError, match="Switched off"):
        discreet.analyze(portrait(), fields="expression")


def test_a_bundle_from_a_later_release_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format": 99}')
    with pytest.raises(MienError, match="Upgrade"):
        Analyzer(tmp_path)
