"""Gaze and blendshapes, on a real face that is painted and warped."""

import csv
import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien import Analyzer
from mien.aam.blendshapes import FITTED, NAMES
from mien.bundle import Bundle
from mien.errors import BadOption
from mien.kernels.blendshapes import Rig, fit_rig
from mien.kernels.head import POSE, place
from mien.training.data import Data
from mien.training.reposing import Reposer, warp_face
from support import SHARED, encode, mien, needs_shared, placed, portrait, rough_head

FIELDS = "landmarks,pose,gaze,blendshapes"
RIG = Rig(**Bundle.find("default").arrays("rig"))


@pytest.fixture(scope="module")
def grey():
    return cv2.cvtColor(portrait(), cv2.COLOR_RGB2GRAY)


@pytest.fixture(scope="module")
def shut(grey, face):
    return Reposer(rough_head(face.landmarks)).move(grey, face.landmarks, blink=1)[0]


def read(analyzer, image, **options):
    return analyzer.analyze(image, fields=FIELDS, **options).faces[0]


def looking(grey, face, shift):
    """With new irises, so many eye widths to the picture's right."""
    pixels, centres = grey.copy(), []
    for eye in face.landmarks[36:42], face.landmarks[42:48]:
        inside = cv2.fillPoly(np.zeros_like(grey), [eye.round().astype(np.int32)], 1)
        centres.append((eye.mean(0) + shift * (eye[3] - eye[0])).round().astype(int))
        pixels[inside > 0] = cv2.circle(np.full_like(grey, 190), centres[-1].tolist(), 4, 40, cv2.FILLED)[inside > 0]
    return pixels, centres


def test_somebody_who_looks_at_the_camera_has_a_gaze_near_zero(analyzer):
    gaze = read(analyzer, portrait()).gaze
    assert (gaze.yaw, gaze.pitch) == pytest.approx((0, 0), abs=8)
    assert min(gaze.open) > 0.9


@pytest.mark.parametrize("side", [-1, 1])
def test_the_gaze_follows_the_irises(analyzer, grey, face, side):
    pixels, centres = looking(grey, face, 0.22 * side)
    found = read(analyzer, pixels)
    assert np.abs(np.subtract(found.gaze.irises, centres)).max() < 1.5
    assert 15 < side * found.gaze.yaw < 50
    # Toward the picture's right is toward the person's own left.
    outer, inner = ("Left", "Right")[::side]
    assert min(found.blendshapes[f"eyeLookOut{outer}"], found.blendshapes[f"eyeLookIn{inner}"]) > 0.4
    assert found.blendshapes[f"eyeLookIn{outer}"] == found.blendshapes[f"eyeLookOut{inner}"] == 0


@pytest.mark.parametrize("degrees", [0, 90, 180])
@pytest.mark.parametrize("eye", [0, 1])
def test_a_wink_shuts_one_eye_however_the_picture_is_turned(analyzer, grey, shut, face, eye, degrees):
    on_left = np.arange(grey.shape[1]) < face.landmarks[27, 0]
    found = read(analyzer, np.rot90(np.where(on_left != eye, shut, grey), degrees // 90).copy())
    assert found.gaze.open[eye] < 0.5 < found.gaze.open[1 - eye]
    assert found.gaze.yaw is not None
    own = "Right", "Left"
    assert found.blendshapes[f"eyeBlink{own[1 - eye]}"] < 0.5 < found.blendshapes[f"eyeBlink{own[eye]}"]
    gaps = [np.linalg.norm(found.landmarks[37 + 6 * each] - found.landmarks[41 + 6 * each]) for each in (eye, 1 - eye)]
    assert gaps[0] < 0.5 * gaps[1]


@needs_shared
def test_a_real_wink(analyzer):
    narrow, wide = sorted(read(analyzer, SHARED / "inputs/hard/wink.png").gaze.open)
    assert narrow < 0.5 < wide


def test_shut_eyes_have_no_direction(analyzer, shut):
    found = read(analyzer, shut).to_dict()
    assert found["gaze"].keys() == {"irises", "open"}
    assert not [name for name in found["blendshapes"] if "Look" in name]


def test_a_wink_is_no_blink(analyzer, grey, shut, face):
    wink, stream = np.where(np.arange(grey.shape[1]) < face.landmarks[27, 0], shut, grey), analyzer.stream()
    results = [stream.push(frame) for frame in [*[grey] * 5, *[wink] * 4, *[grey] * 5, *[shut] * 4, *[grey] * 5]]
    assert [result.frame for result in results for event in result.events if event.type == "blink"] == [18]


def test_eyes_behind_dark_glasses_are_unknown(analyzer, grey, face):
    pixels = grey.copy()
    for eye in face.landmarks[36:42], face.landmarks[42:48]:
        cv2.ellipse(
            pixels, np.rint(np.add(eye.mean(0), (0, 3))).astype(int).tolist(), (18, 14), 0, 0, 360, 15, cv2.FILLED
        )
    found = read(analyzer, pixels)
    assert found.gaze is None
    assert not [name for name in found.blendshapes if name.startswith("eye")]
    stream = analyzer.stream()
    signals = [stream.push(pixels) for _ in range(10)][-1].faces[0].signals
    (person,) = stream.summary().people
    assert (signals.eyes_open, signals.looking, person.blinks, person.looking_s) == (None,) * 4


def test_small_eyes_give_less_and_then_nothing(analyzer):
    small, tiny = (read(analyzer, placed(portrait(), scale=scale, size=(160, 160))).gaze for scale in (0.4, 0.22))
    assert (small.yaw, min(small.open) > 0.5, tiny) == (None, True, None)


def test_a_smile_is_the_strongest_shape_of_a_smiling_face(analyzer):
    shapes = read(analyzer, portrait()).blendshapes
    assert shapes.keys() == set(NAMES)
    assert all(0 <= amount <= 1 for amount in shapes.values())
    assert max(shapes, key=shapes.get).startswith("mouthSmile")


def test_an_open_jaw_is_measured(analyzer, grey, face):
    reposer = Reposer(rough_head(face.landmarks))
    amounts = [
        read(analyzer, reposer.move(grey, face.landmarks, gape=g)[0]).blendshapes["jawOpen"] for g in (0, 0.4, 0.8)
    ]
    assert np.diff(amounts).min() > 0.08


@needs_shared
def test_a_stream_learns_a_face_that_is_crooked_at_rest(analyzer):
    front = next(each for each in Data(SHARED / "data").load("train", "london") if "neutral_front" in each.name)
    shape = analyzer.analyze(front.encoded).faces[0].landmarks
    moved = shape + (np.arange(68) >= 48)[:, None] * (0.09 * (shape[45] - shape[36]))
    crooked, stream = warp_face(front.picture.pixels, shape, moved), analyzer.stream(10, fields="blendshapes")
    first, *_, learned = (stream.push(crooked).faces[0].blendshapes for _ in range(60))
    assert first["mouthLeft"] > 0.15
    assert learned["mouthLeft"] < 0.08
    assert [stream.push(front.encoded) for _ in range(4)][-1].faces[0].blendshapes["mouthRight"] > 0.15


@given(st.sampled_from(["jawOpen", "mouthLeft", "mouthRight", "browInnerUp"]), st.floats(-25, 25), st.floats(-180, 180))
def test_the_rig_tells_an_expression_from_a_turn(name, yaw, roll):
    truth = np.zeros(POSE + len(RIG.basis), np.float32)
    truth[:POSE], truth[FITTED.index(name) - len(FITTED)] = (yaw, 0, roll, 300, 200, 60), 0.9
    shape = place(RIG.mean_shape, RIG.basis, RIG.slides, truth)[:, :2].copy()
    found, _ = fit_rig(RIG, RIG.mean_shape, 20.0, shape, truth[:3], np.zeros(len(FITTED), np.float32))
    assert FITTED[found[-len(FITTED) :].argmax()] == name
    assert found[0] == pytest.approx(yaw, abs=3)


def test_without_expression_there_are_no_blendshapes():
    analyzer = Analyzer(device="cpu", disable="expression")
    assert analyzer.analyze(portrait(), fields="gaze").faces[0].gaze
    with pytest.raises(BadOption, match=r"Switched off.*blendshapes"):
        analyzer.analyze(portrait(), fields="blendshapes")


def test_a_table_has_columns_for_what_only_some_faces_show(shut, tmp_path):
    (tmp_path / "a.jpg").write_bytes(encode(np.dstack([shut] * 3)))
    (tmp_path / "b.jpg").write_bytes(encode(portrait()))
    run = mien("analyze", tmp_path, "--format", "csv", "--fields", "gaze,blendshapes")
    first, second = csv.DictReader(io.StringIO(run.stdout))
    assert (first["gaze_yaw"], first["blendshapes_eyeLookUpLeft"]) == ("", "")
    assert float(first["gaze_open_left"]) < 0.5 < float(second["gaze_open_left"])
    assert float(second["gaze_irises_left_x"]) < float(second["gaze_irises_right_x"])
