import json
import zipfile

import cv2
import numpy as np
import pytest
from mien.aam.start import StartShape
from mien.bundle import Bundle
from mien.detection.detector import Detector
from mien.errors import BadData, BadOption
from mien.geometry import apply, box_centres, overlaps, square_affine
from mien.imaging.pyramid import Pyramid
from mien.kernels.boxes import face_boxes
from mien.landmarks import eye_centres
from mien.thesis.cascade import EYES, CascadeDetector
from mien.training.cascade import measure, train_cascades
from mien.training.data import Data, Sample
from mien.training.portraits import Portrait
from skimage.data import astronaut
from support import encode, placed, portrait

BUNDLE = Bundle.find("default")
BACKGROUND = astronaut()[250:]


def picture_of(rgb):
    return Pyramid(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))


def network_shape(picture):
    start = StartShape(BUNDLE)
    return start(picture, start.affines(Detector(BUNDLE.network("detector")).detect(picture, 32)[:1])).shapes[0]


def bundle_with(folder, parts):
    bundle = Bundle.create(folder)
    for name, arrays in {"template": BUNDLE.arrays("template"), **parts}.items():
        bundle.save_arrays(name, arrays)
    return bundle


@pytest.fixture(scope="module")
def detector():
    return CascadeDetector(BUNDLE)


@pytest.fixture(scope="module")
def woman():
    picture = picture_of(portrait())
    return Portrait(picture, network_shape(picture))


@pytest.mark.parametrize(("scale", "degrees"), [(1, 0), (0.5, 0), (2.5, 0), (1, 12), (1, -15)])
def test_the_square_lays_the_templates_eyes_on_the_faces(detector, scale, degrees):
    picture = picture_of(placed(portrait(), 40, 30, degrees, scale))
    faces, truth = detector.detect(picture, 32), eye_centres(network_shape(picture))
    assert faces.dtype == np.float32 and faces.shape[1] == 6 and faces[0, 2] == faces[0, 3]
    frame = square_affine(*box_centres(faces[0, :4]), faces[0, 2] / 0.75, np.degrees(faces[0, 5]))
    eyes = apply(frame, eye_centres(BUNDLE.arrays("template")["points"]))
    assert eyes == pytest.approx(detector.eyes(picture, detector.heads(picture, 32)[0]), abs=0.01)
    assert eyes == pytest.approx(truth, abs=0.1 * float(np.linalg.norm(truth[1] - truth[0])))


def test_faces_come_strongest_first_and_min_face_leaves_out_small_ones(detector):
    picture = picture_of(placed(portrait(), 200, scale=0.5, onto=placed(portrait(), -130, scale=1.3)))
    faces = detector.detect(picture, 32)
    assert (np.diff(faces[:, 4]) <= 0).all()
    assert sorted(faces[:2, 0] > 320) == [False, True]
    assert (detector.detect(picture, 100)[:, 0] < 320).all()


def test_the_head_stands_in_when_no_eyes_are_found(tmp_path, woman):
    blind = BUNDLE.arrays(EYES)
    blind["thresholds"] += 1000
    detector = CascadeDetector(bundle_with(tmp_path, {"cascade-heads": BUNDLE.arrays("cascade-heads"), EYES: blind}))
    faces = detector.detect(woman.picture, 32)
    assert overlaps(faces[:1, :4], face_boxes(woman.shape[None])) > 0.5 and faces[0, 5] == 0


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (17, 17), (480, 640)])
def test_a_blank_picture_has_no_faces(detector, size):
    assert detector.detect(Pyramid(np.full(size, 128, np.uint8)), 16).shape == (0, 6)


def test_a_scan_too_large_for_memory_is_refused(detector):
    with pytest.raises(BadOption, match="min_face"):
        detector.detect(Pyramid(np.zeros((750, 1000), np.uint8), 8, (8000, 6000)), 16)


def test_a_tiny_training_finds_the_face_and_eyes_that_it_was_shown(tmp_path, woman):
    scenes = [Sample("scene", encode(BACKGROUND), [])]
    bundle = bundle_with(tmp_path, train_cascades(np.random.default_rng(1), [woman, woman.mirrored()], scenes, 0.01))
    for name, rgb, faces in ("300w", portrait(), [{"landmarks": woman.shape.tolist()}]), ("wider", BACKGROUND, []):
        with zipfile.ZipFile(tmp_path / f"{name}.zip", "w") as archive:
            archive.writestr("a.jpg", encode(rgb))
            archive.writestr("labels.jsonl", json.dumps({"file": "a.jpg", "split": "test", "faces": faces}))
    figures = measure(bundle, Data(tmp_path), "test")
    assert figures["heads_found"] == figures["eyes_within_5_px"] == 100
    assert figures["false_per_100_scenes"] < 2000


def test_training_without_faces_or_background_says_so(woman):
    rng, speck = np.random.default_rng(0), Sample("speck", encode(BACKGROUND[:20, :20]), [])
    for portraits, scenes, cause in ([], [speck], "faces"), ([woman], [], "scenes"), ([woman], [speck], "background"):
        with pytest.raises(BadData, match=cause):
            train_cascades(rng, portraits, scenes, 0.01)
