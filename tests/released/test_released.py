"""Bundles that release 4ee4d0a trained must go on opening, and answering as they did. `make.py` tells their origin."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from mien import Analyzer
from released.questions import FACE, HERE, QUESTIONS, answer, fill, picture, thumbnail
from support import mien

# How far a number may move, by the nearest name above it. Drawings are in grey levels.
TOLERANCES = {"age": 0.1, "pose": 0.1, "box": 0.03, "eyes": 0.02, "overlay": 5, "synthesis": 2}
TOLERANCES |= {"synthesize": 2}
# In pixels. A tracker may reach later frames' landmarks in another way than a still's.
TRACKED = 0.5


def assert_same(now, then, tolerance=0.01, where=""):
    """Whatever was answered then is answered now. An answer may have gained parts."""
    if isinstance(then, dict):
        for name, part in then.items():
            assert name in now, f"{where}/{name} is missing from {now}"
            assert_same(now[name], part, TOLERANCES.get(name, tolerance), f"{where}/{name}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_same(*pair, tolerance, f"{where}/{index}")
    elif isinstance(then, float) or where.split("/")[1] in TOLERANCES:
        assert now == pytest.approx(then, abs=tolerance), where
    else:
        assert now == then, where


@pytest.fixture(scope="module", params=["classifier", "68-points", "5-points"])
def folder(request, tmp_path_factory):
    """The bundle, put together again byte for byte, with the recorded answers in it."""
    folder = shutil.copytree(HERE / request.param, tmp_path_factory.mktemp("released") / request.param)
    for file, checksum in json.loads((folder / "manifest.json").read_text())["checksums"].items():
        if file != "manifest.json":
            shutil.copy(HERE / "parts" / f"{checksum[:16]}{Path(file).suffix}", folder / file)
    return folder


@pytest.fixture(scope="module")
def released(folder):
    return Analyzer(folder, "cpu")


@pytest.fixture(scope="module")
def recorded(folder):
    return json.loads((folder / "answers.json").read_text())


@pytest.mark.parametrize("question", [name for name in QUESTIONS if name not in ("stream", "avatar")])
def test_it_answers_as_it_did(released, recorded, question):
    assert_same({question: answer(released, question)}, {question: recorded[question]})


def test_its_avatar_is_the_same_face_in_truer_colours(released, recorded):
    now, then = np.array(answer(released, "avatar")), np.array(recorded["avatar"])
    assert np.corrcoef(now, then)[0, 1] > 0.9
    assert 0 < np.abs(now - thumbnail(picture()[FACE])).mean() < np.abs(then - thumbnail(picture()[FACE])).mean()


def test_it_reads_gaze_with_the_prebuilt_eyes(released):
    if "gaze" in released.model.description()["fields_on_request"]:
        assert min(released.analyze(picture(), fields="gaze").faces[0].gaze.open) > 0.9
    else:
        assert not released.model.scheme.known


def test_it_streams_as_it_did(released, recorded):
    now, then = answer(released, "stream"), recorded["stream"]
    assert_same(now, {name: then[name] for name in ("first", "tracks")})
    assert_same(now, {"last": then["last"]}, TRACKED)


def test_it_can_be_trained_further(folder, released, tmp_path):
    images = fill(tmp_path / "pictures", released, column="shades")
    (images / "settings.toml").write_text(f"base = '{folder}'\nfolds = 2\n[classifiers]\nshades = 'svm'")
    run = mien("train", tmp_path / "further", "--images", images)
    assert run.returncode == 0, run.stderr
    further = Analyzer(tmp_path / "further", "cpu")
    for glasses in False, True:
        (before,), (after,) = (each.analyze(picture(glasses)).faces for each in (released, further))
        assert after.labels["shades"].label == ("yes" if glasses else "no")
        assert (after.labels["glasses"], after.expression) == (before.labels["glasses"], before.expression)
        np.testing.assert_array_equal(after.landmarks, before.landmarks)
