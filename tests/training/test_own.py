"""Models of one's own: `mien train --images` and `mien annotate`, from the files to a running server."""

import csv
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from mien import Analyzer, MienError
from mien.bundle import Bundle, bundles_in
from mien.training.own.pts import read_pts, write_pts
from support import MIEN, SHARED, encode, eventually, mien, needs_shared, placed, portrait, rough_head, running_server

# A lopsided scheme that says nothing of lids and lips.
FEW = [8, 0, 4, 12, 19, 24, 30, 36, 45, 48, 54]
TERMS = 'credit = "Our staff"\nterms = "Ours alone"\nfolds = 2\n'
OWN = {"own": {"credit": "Our staff", "terms": "Ours alone"}}


def train(output, images, settings="", *flags):
    (images / "settings.toml").write_text(TERMS + settings)
    run = mien("train", output, "--images", images, *flags)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


def without(package):
    """The command, where a package is not installed."""
    code = f"""if True:
        import sys
        class Absent:
            def find_spec(self, name, *_):
                if name == {package!r}:
                    raise ModuleNotFoundError(name=name)
        sys.meta_path.insert(0, Absent())
        from mien.cli import main
        main()"""
    return [sys.executable, "-c", code]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return tmp_path_factory.mktemp("models")


@pytest.fixture(scope="module")
def labelled(album, models, tmp_path_factory):
    methods = '[classifiers]\nglasses = "svm"\nExpression = "class-models"\nage = "svm"\nperson = "svm"\n'
    train(models / "labelled", album(tmp_path_factory.mktemp("labelled") / "pictures"), methods)
    return models / "labelled"


@pytest.fixture(scope="module")
def few(album, face, models, tmp_path_factory):
    """Trained where there is no torch, with profiles for some faces."""
    images, head = album(tmp_path_factory.mktemp("few") / "pictures", FEW), rough_head(face.landmarks)["neutral"]
    for index in range(6):
        write_pts(images / f"p{index}.profile.pts", head[FEW][:, [2, 1]] * (10 + index, -10) + 200)
    (images / "settings.toml").write_text(TERMS + '[classifiers]\nglasses = "svm"\n[appearance]\nshape_modes = 6\n')
    run = subprocess.run([*without("torch"), "train", models / "few", "--images", images], capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
    return models / "few"


def test_classifiers_are_added_to_the_prebuilt_fitter(labelled, analyzer, wearing):
    own = Analyzer(labelled)
    for glasses, scream in (False, True), (True, False):
        (ours,), (theirs,) = (each.analyze(wearing(glasses, scream)).faces for each in (own, analyzer))
        assert ours.labels["glasses"].label == ("yes" if glasses else "no")
        assert ours.expression.label == ("scream" if scream else "calm")
        assert ours.gender == theirs.gender
        np.testing.assert_array_equal(ours.landmarks, theirs.landmarks)


def test_people_and_their_ages_are_told_apart_in_new_pictures(labelled, wearing):
    own = Analyzer(labelled)
    faces = [own.analyze(placed(wearing(False, False, person), degrees=20)).faces[0] for person in range(8)]
    assert [face.labels["person"].label for face in faces] == list("01234567")
    # Always answering the mean age would miss by 12 years.
    assert np.mean([abs(face.age.years - (20 + 6 * person)) for person, face in enumerate(faces)]) < 5


def test_the_manifest_records_terms_and_accuracy(labelled, analyzer):
    manifest = Bundle(labelled).manifest
    assert manifest["parts"]["label-0"]["data"] == manifest["parts"]["expression"]["data"] == OWN
    assert manifest["parts"]["detector"] == analyzer.model.bundle.manifest["parts"]["detector"]
    figures = manifest["accuracy"]["classifiers"]
    assert figures["glasses"]["percent_right"] > 80
    assert (figures["glasses"]["split_by"], figures["person"]["split_by"]) == ("person", "picture")


def test_a_model_answers_in_its_own_scheme(few, face):
    own = Analyzer(few)
    for optimizer in "simplex", "predicted-gradient":
        (found,) = own.analyze(portrait(), optimizer=optimizer).faces
        assert np.abs(found.landmarks - face.landmarks[FEW]).mean() < 2
    assert abs(found.pose.roll - face.pose.roll) < 5
    assert found.gender.label == face.gender.label
    assert own.compare(portrait(), portrait()).similarity > 0.99
    assert own.synthesize([1]).std() > 10
    (solid,) = own.analyze(portrait(), fields="landmarks_3d").faces
    assert solid.landmarks_3d[:, 2].argmax() == FEW.index(30)
    with pytest.raises(MienError, match="not in this model"):
        own.analyze(portrait(), fields="eyes")
    manifest = own.model.bundle.manifest
    assert manifest["parts"]["start"]["data"].keys() > {"own", "300w"}
    assert manifest["parts"]["appearance"]["data"] == OWN
    assert manifest["accuracy"]["landmarks"]["error"] < 5


def test_a_server_serves_them_by_name(models, labelled, few):
    shutil.copytree(few, models / ".hidden.training")
    with running_server("--models", models) as server:
        assert ".hidden" not in server.http.get("/v1/models").text
        for name, points in ("labelled", 68), ("few", len(FEW)):
            (found,) = server.http.post(f"/v1/analyze?model={name}", content=encode(portrait())).json()["faces"]
            assert (len(found["landmarks"]), found["labels"]["glasses"]["label"]) == (points, "no")
            for view in "overlay", "synthesis", "avatar":
                assert server.http.post(f"/v1/render?model={name}&view={view}", content=encode(portrait())).is_success
            with server.stream(f"model={name}&mode=every") as stream:
                for _ in range(3):
                    stream.send(encode(portrait()))
                    assert json.loads(stream.recv())["faces"][0]["labels"]["glasses"]["label"] == "no"
                stream.send('{"type": "summary"}')
                assert len(json.loads(stream.recv())["people"]) == 1


def test_every_part_can_come_from_ones_own_pictures(album, tmp_path, analyzer):
    images = album(tmp_path / "pictures", FEW)
    figures = train(tmp_path / "alone", images, 'train = "everything"', "--effort", "0.00003")
    assert figures["landmarks"]["pictures"] == figures["classifiers"]["glasses"]["pictures"] == 12
    bundle, prebuilt = Bundle(tmp_path / "alone"), contents(analyzer.model.bundle.folder).values()
    assert all(part["data"] == OWN for part in bundle.manifest["parts"].values())
    assert not any(path.read_bytes() in prebuilt for path in bundle.files())
    own = Analyzer(bundle.folder)
    (found,) = own.analyze(portrait(), cropped=True).faces
    assert (found.landmarks.shape, found.pose, found.gender) == ((len(FEW), 2), None, None)
    assert all(each.pose is None for each in own.stream(cropped=True).push(portrait(), time=0).faces)


def test_a_training_that_is_killed_damages_nothing_and_resumes(album, labelled, tmp_path):
    output, images = shutil.copytree(labelled, tmp_path / "models/mine"), album(tmp_path / "pictures", np.arange(68))
    (output / "notes.txt").write_text("mine")
    (images / "settings.toml").write_text(TERMS)
    before, log = contents(output), tmp_path / "log"
    with log.open("w") as file, subprocess.Popen([*MIEN, "train", output, "--images", images], stderr=file) as process:
        eventually(lambda: " fitter " in log.read_text() or process.poll() is not None, seconds=500)
        process.kill()
    assert process.returncode == -signal.SIGKILL, log.read_text()
    assert contents(output) == before
    assert list(bundles_in(output.parent)) == ["mine"]

    run = mien("train", output, "--images", images)
    assert (run.returncode, " validation " in run.stderr) == (0, False), run.stderr
    assert [path.name for path in output.parent.iterdir()] == ["mine"]
    assert (output / "notes.txt").read_text() == "mine"
    assert Analyzer(output).model.scheme.is_ibug


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json"])
def test_a_folder_that_is_no_bundle_is_left_alone(album, tmp_path, name):
    (output := tmp_path / "documents").mkdir()
    (output / name).write_text('{"name": "an app"}')
    run = mien("train", output, "--images", album(tmp_path / "pictures"))
    assert (run.returncode, list(contents(output))) == (1, [name])
    assert "is no model bundle" in run.stderr


def test_every_fault_is_named_before_training(album, tmp_path):
    images = album(tmp_path / "pictures", FEW)
    (images / "p1.jpg").unlink()
    (images / "p2.pts").unlink()
    write_pts(images / "p2.pts", read_pts(images / "p3.pts")[1:])
    (images / "p4.jpg").write_bytes((images / "p4.jpg").read_bytes()[:2000])
    run = mien("train", tmp_path / "mine", "--images", images)
    for fault in "labels.csv, line 3: there is no picture 'p1.jpg'", "p1.pts", "p2.pts, line 2: 10 points", "p4.jpg":
        assert fault in run.stderr
    assert (run.returncode, list(tmp_path.iterdir())) == (1, [images])


@pytest.mark.parametrize(("package", "extra"), [("sklearn", "train"), ("torch", "networks")])
def test_a_missing_extra_is_named(album, tmp_path, package, extra):
    images = album(tmp_path / "pictures", FEW)
    (images / "settings.toml").write_text('train = "everything"')
    run = subprocess.run([*without(package), "train", tmp_path / "mine", "--images", images], capture_output=True)
    assert f"`{extra}` extra" in run.stderr.decode()


def test_annotate_lists_the_worst_first_and_replaces_nothing(tmp_path, analyzer, wearing):
    pictures = {"clear": portrait(), "hidden": wearing(True, True), "done": portrait(), "wall": portrait() * 0}
    for name, pixels in pictures.items():
        (tmp_path / f"{name}.png").write_bytes(encode(pixels, "PNG"))
    (tmp_path / "DONE.PTS").write_text("corrected")
    run = mien("annotate", tmp_path)
    rows = list(csv.DictReader(run.stdout.splitlines()))
    assert (run.returncode, rows[0]["file"], len(rows)) == (1, "wall.png", 3)
    assert float(rows[1]["confidence"]) <= float(rows[2]["confidence"])
    assert {path.name for path in tmp_path.glob("*.[pP][tT][sS]")} == {"clear.pts", "hidden.pts", "DONE.PTS"}
    assert (tmp_path / "DONE.PTS").read_text() == "corrected"
    (face,) = analyzer.analyze(tmp_path / "clear.png").faces
    np.testing.assert_allclose(read_pts(tmp_path / "clear.pts"), face.landmarks, atol=0.01)


@needs_shared
def test_the_walk_through(tmp_path):
    """As in docs/training.md."""
    example = Path(__file__).parents[2] / "examples/fgnet.py"
    subprocess.run([sys.executable, example, SHARED / "data/fgnet.zip", tmp_path / "fgnet"], check=True)
    run = mien("train", tmp_path / "models/fgnet", "--images", tmp_path / "fgnet")
    assert run.returncode == 0, run.stderr
    figures = json.loads(run.stdout)
    assert figures["landmarks"]["error"] < min(figures["landmarks"]["start_error"], 4)
    assert figures["classifiers"]["age"]["error_years"] < 6
    with running_server("--models", tmp_path / "models") as server:
        query = "model=fgnet&fields=landmarks,age,gender,pose,eyes"
        (found,) = server.http.post(f"/v1/analyze?{query}", content=encode(portrait())).json()["faces"]
    # In FG-NET's order the last point is the tip of the nose, and these two are the pupils.
    tip, left, right = (found["landmarks"][point] for point in (67, 31, 36))
    assert left[0] < tip[0] < right[0]
    np.testing.assert_allclose([left, right], list(found["eyes"].values()), atol=3)
