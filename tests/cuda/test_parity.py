from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from mien.aam.head import TETHERED, HeadFitter
from mien.imaging.decode import load_picture, load_rgb
from mien.kernels.head_search import EUCLIDEAN, MUTUAL_INFORMATION, HeadSearch
from mien.training.data import Data

DATA = Path(__file__).parents[3] / "shared/data"
LABELS = "gender", "expression", "pose"


def varied(photo, count):
    rng, rgb = np.random.default_rng(0), load_rgb(photo)
    for _ in range(count):
        matrix = cv2.getRotationMatrix2D((155, 115), rng.uniform(-30, 30), rng.uniform(0.5, 1.5))
        lit = 255 * (cv2.warpAffine(rgb, matrix, (320, 288)) / 255) ** rng.uniform(0.6, 1.6)
        yield (lit + rng.normal(0, 4, lit.shape)).clip(0, 255).astype(np.uint8)[:, :: rng.choice([-1, 1])]


def test_faces_match_the_cpus(cpu, gpu, photo):
    images = list(varied(photo, 30))
    if DATA.is_dir():
        images += [sample.encoded for sample in Data(DATA).load("validation", "300w", "wflw")]
    results = zip(cpu.analyze_batch(images), gpu.analyze_batch(images), strict=True)
    pairs = [pair for ours, theirs in results for pair in zip(ours.faces, theirs.faces, strict=True)]
    distance = np.mean([np.linalg.norm(a.landmarks - b.landmarks, axis=1).mean() for a, b in pairs])
    same = np.mean([all(getattr(a, name).label == getattr(b, name).label for name in LABELS) for a, b in pairs])
    # Her age lies on a class's edge, where one grey level of a crop can tip the descriptor's bytes.
    assert max(abs(a.age.years - b.age.years) for a, b in pairs) < 2
    print(f"\n{len(pairs)} faces: landmarks {distance:.5f} px apart, {LABELS} the same on {same:.2%}")
    assert len(pairs) >= 30
    assert distance <= 0.05
    assert same >= 0.995
    assert np.mean([np.abs(a.coefficients - b.coefficients).mean() for a, b in pairs]) < 0.01
    assert np.mean([abs(a.texture_similarity - b.texture_similarity) for a, b in pairs]) < 0.001


@pytest.mark.parametrize("place", [np.s_[:, :], np.s_[60:150, 130:], np.s_[:1, :1]], ids=["face", "border", "flat"])
def test_every_output_of_the_fit_matches(cpu, gpu, photo, place):
    picture = load_picture(load_rgb(photo)[place])
    starts = cpu.model.finder.in_crop(picture)
    ours, theirs = (vars(each.model.fitter(picture, starts, embed=True)) for each in (cpu, gpu))
    for name, column in ours.items():
        assert theirs[name] == pytest.approx(column, abs=0.02)


@pytest.mark.parametrize(
    ("plan", "slides"),
    [
        (TETHERED, True),
        (
            HeadSearch(np.float32([60, 5, 5, 2, 2, 1]), EUCLIDEAN, simplexes=3, restarts=1, budget=20, first_step=1.5),
            True,
        ),
        (HeadSearch(np.float32([20, 5, 5, 2, 2, 1, 2]), MUTUAL_INFORMATION, simplexes=2, budget=16), False),
    ],
    ids=["tethered", "euclidean", "mutual information"],
)
def test_the_head_search_matches(cpu, gpu, photo, plan, slides):
    fitters = [HeadFitter(each.model.bundle, each.model.backend, plan) for each in (cpu, gpu)]
    for fitter in fitters if not slides else ():
        fitter.head = fitter.head._replace(slides=fitter.head.slides[:0], texture_only=fitter.head.texture_only[:0])
    same = []
    for picture in map(load_picture, varied(photo, 5)):
        starts = cpu.model.finder.in_crop(picture)
        starts = starts.joined(starts.having(shapes=starts.shapes * np.float32([0.9, 1]) + 12))
        ours, theirs = (fitter.search(picture, starts.affines, starts.shapes) for fitter in fitters)
        same += [all(np.allclose(a[i], b[i], atol=0.01) for a, b in zip(ours, theirs, strict=True)) for i in (0, 1)]
    assert np.mean(same) >= 0.8  # rounding may settle a near tie otherwise, and the simplex then takes another way


def test_svm_decisions_match_on_more_faces_than_one_launch_holds(cpu, gpu):
    features = np.random.default_rng(0).normal(0, 0.02, (1030, 400)).astype(np.float32)
    expected = cpu.model.classifiers.svms["pose"](features)
    assert gpu.model.classifiers.svms["pose"](features) == pytest.approx(expected, rel=1e-3, abs=0.01)


def test_concurrent_callers_each_get_their_own_faces(gpu, photo):
    images = list(varied(photo, 8))
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(gpu.analyze, images))
    for result, alone in zip(together, gpu.analyze_batch(images), strict=True):
        assert result.faces[0].landmarks == pytest.approx(alone.faces[0].landmarks, abs=0.5)


def test_streams_match(cpu, gpu, photo):
    ours, theirs = cpu.stream(), gpu.stream()
    for step in range(8):
        frame = np.roll(load_rgb(photo), 3 * step, 1)
        (a,), (b,) = ours.push(frame).faces, theirs.push(frame).faces
        assert (a.track, a.signals, a.expression.label) == (b.track, b.signals, b.expression.label)
        assert b.landmarks == pytest.approx(a.landmarks, abs=0.5)


def test_the_model_says_where_it_lives(gpu):
    assert gpu.model.description()["device"] == "cuda"
