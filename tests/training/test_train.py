"""`mien train` and `mien evaluate` from end to end, on small sets that are all made from one picture."""

import io
import json
import re
import shutil
import zipfile

import numpy as np
import pytest
from films import film
from mien import Analyzer
from mien.bundle import Bundle
from mien.classifiers.labels import EXPRESSIONS, GENDERS
from mien.geometry import apply, square_affine
from mien.imaging.decode import load_rgb
from mien.imaging.video.reader import Video
from mien.kernels.boxes import face_boxes
from mien.landmarks import landmark_error
from mien.training.data import Data
from mien.training.prebuilt import STAGES
from skimage import data as pictures
from support import SHARED, encode, mien, needs_emoji, needs_shared, placed, portrait, rough_head

# For each of WFLW's 98 points, one of iBUG's that will do.
WFLW = np.r_[np.arange(60) % 36, 36, 37, 37, 38, 39, 40, 40, 41, 42, 43, 43, 44, 45, 46, 46, 47, 48:68, 37, 44]


@pytest.fixture(scope="module")
def sets(face, tmp_path_factory):
    return write_sets(tmp_path_factory.mktemp("sets"), face, crops=120)


def write_sets(folder, face, crops):
    """The labels that a picture cannot show are arbitrary. The landmarks lie two pixels right of the usual ones."""
    rng = np.random.default_rng(0)
    rows, images = [], []
    for index in range(crops):
        degrees, scale = rng.uniform(-15, 15), rng.uniform(0.7, 1)
        images.append(encode(placed(portrait(), degrees=degrees, scale=scale, size=(200, 200))))
        shape = apply(square_affine(100, 100, scale, degrees), face.landmarks - (158, 144))
        labels = {
            "landmarks": shape.tolist(),
            "box": face_boxes(shape[None])[0].tolist(),
            "gender": GENDERS[index % 2],
            "age_band": [[10, 19], [20, 29], [30, 39], [40, 49]][index % 4],
            "group": "all",
            "expression": EXPRESSIONS[index % 5],
            "smile": index % 5 == 1,
            "yaw": index % 3 * 20 - 20,
            "pitch": index % 3 * 20 - 20,
            "roll": degrees,
            "points": shape[WFLW].tolist(),
            "view": "front",
            "person": str(index // 5),
        }
        rows.append({"file": f"{index}.jpg", "split": "test" if index < 10 else "train", "faces": [labels]})

    def write(name, images, rows):
        with zipfile.ZipFile(folder / f"{name}.zip", "w") as archive:
            archive.writestr("labels.jsonl", "\n".join(map(json.dumps, rows)))
            for row, image in zip(rows, images, strict=False):
                archive.writestr(row["file"], image)

    for name in "300w", "wflw", "fairface", "ferplus", "genki", "london", "pointing04", "orl", "fgnet", "lfw", "cfp":
        write(name, images, rows)
    for name in "fairface-large", "ferplus-mixed", "masks", "shut", "aflw2000", "pupils":
        write(name, images, rows[:20])
    # Faces without a label stand in for the detector's false alarms.
    write("wider", images, [row if index % 2 else row | {"faces": []} for index, row in enumerate(rows)])
    for name, picture in ("empty", pictures.coffee()), ("things", pictures.chelsea()):
        write(name, [encode(picture[::2, ::2])] * 20, [row | {"faces": []} for row in rows[:20]])
    np.savez(folder / "heads3d.npz", **rough_head(face.landmarks))
    return folder


@pytest.fixture
def bundle(analyzer, tmp_path):
    return shutil.copytree(analyzer.model.bundle.folder, tmp_path / "mine")


@needs_shared
def test_talking_is_learnt_from_the_clips_given(bundle, tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "video").mkdir()
    for name in "expressions", "turning":
        (tmp_path / f"video/webcam-{name}.mp4").write_bytes(film([portrait()] * 60, fps=25))
    shutil.copy(SHARED / "data/heads3d.npz", tmp_path)
    with zipfile.ZipFile(SHARED / "data/grid.zip") as grid, zipfile.ZipFile(tmp_path / "grid.zip", "w") as archive:
        row = {"file": "bbaz4n.mp4", "split": "train", "speech_s": [0.7, 2.33]}
        archive.writestr("labels.jsonl", json.dumps(row))
        archive.writestr(row["file"], clip := grid.read(row["file"]))
    before = (bundle / "talking.npz").read_bytes()
    run = mien("train", bundle, "--data", tmp_path, "--stages", "talking", "--effort", 0.05)
    assert run.returncode == 0, run.stderr
    assert (bundle / "talking.npz").read_bytes() != before
    stream = Analyzer(bundle, "cpu").stream()
    for frame in Video(io.BytesIO(clip)).frames():
        stream.push(frame.grey)
    assert stream.summary().people[0].turns == [pytest.approx([0.7, 2.33], abs=0.4)]


def test_no_person_is_in_two_splits(sets):
    people = [{s.face["person"] for s in Data(sets).load(split, "london")} for split in ("train", "validation", "test")]
    assert all(people)
    assert sum(map(len, people)) == len(set.union(*people))


def test_the_fit_and_the_svms_learn_from_the_data_given(sets, bundle, face, analyzer):
    run = mien(
        "train",
        bundle,
        "--data",
        sets,
        "--stages",
        "ridge,appearance,signing,confidence,svms,eyeball,rig,colour,predictor,identity,head",
    )
    assert run.returncode == 0, run.stderr
    (fitted,) = Analyzer(bundle).analyze(portrait(), box=face.box).faces
    assert landmark_error(fitted.landmarks, face.landmarks + np.array([2, 0])) < 2
    # Everybody in these sets smiles alike, so that is now a face at rest.
    shapes = [
        each.analyze(portrait(), fields="blendshapes").faces[0].blendshapes for each in (Analyzer(bundle), analyzer)
    ]
    assert shapes[0]["mouthSmileLeft"] < shapes[1]["mouthSmileLeft"] - 0.2
    manifest = Bundle(bundle).manifest
    assert not manifest.keys() & {"accuracy", "run"}
    assert manifest["parts"]["ridge"]["spacings"] == Bundle(bundle).arrays("ridge")["spacings"].tolist()

    figures = json.loads(
        mien("evaluate", "--model", bundle, "--data", sets, "--record", "--report", bundle / "report").stdout
    )
    pictures = re.findall(r'<img src="(.*?)"', (bundle / "report/index.html").read_text("utf-8"))
    assert len(pictures) >= 6
    assert all(load_rgb(bundle / "report" / name).std() > 10 for name in pictures)
    assert figures["genki"]["roll_error"] < 2
    assert figures["300w"]["error"] < 2
    assert Analyzer(bundle).model.description()["accuracy"] == figures


@needs_emoji
def test_presence_learns_from_the_scenes_given(sets, bundle, analyzer):
    """Half of the faces in these scenes count as false, so the rule must become stricter."""
    scenes = [sample.encoded for sample in Data(sets).load("train", "wider")]
    assert mien("train", bundle, "--data", sets, "--stages", "presence").returncode == 0
    before, after = (sum(len(r.faces) for r in each.analyze_batch(scenes)) for each in (analyzer, Analyzer(bundle)))
    assert after < 0.8 * before


@needs_emoji
def test_the_networks_train_and_the_seed_decides_the_result(face, bundle, tmp_path):
    from transformers import Dinov2Config, Dinov2Model

    sets = write_sets(tmp_path, face, crops=18)
    tiny = Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, patch_size=56, image_size=168)
    Dinov2Model(tiny).save_pretrained(tmp_path / "teacher")

    def train(stages, seed):
        flags = "--effort", "0.00001", "--seed", seed, "--teacher", tmp_path / "teacher"
        run = mien("train", bundle, "--data", sets, "--stages", stages, *flags)
        assert run.returncode == 0, run.stderr
        return (bundle / "detector.onnx").read_bytes(), (bundle / "predictor.npz").read_bytes()

    before = {path: path.read_bytes() for path in bundle.glob("*.onnx")}
    train("start,descriptor,embedding,eyes", 1)
    # Last, since the start network learns from a working detector's false alarms.
    for first, again, other in zip(*(train("detector,predictor", seed) for seed in (1, 1, 2)), strict=True):
        assert first == again != other
    assert all(path.read_bytes() != network for path, network in before.items())
    assert len(Analyzer(bundle).analyze(portrait(), cropped=True).faces) == 1


@needs_emoji
def test_fine_tuning_starts_from_the_float_weights_and_keeps_new_ones(face, bundle, tmp_path):
    pytest.importorskip("torch")
    sets, networks = write_sets(tmp_path, face, crops=18), ("detector", "start", "descriptor", "embedding")
    before = {name: (bundle / f"{name}.safetensors").read_bytes() for name in networks}
    run = mien("train", bundle, "--data", sets, "--base", "default", "--stages", ",".join(networks), "--effort", 1e-5)
    assert run.returncode == 0, run.stderr
    assert all((bundle / f"{name}.safetensors").read_bytes() != weights for name, weights in before.items())
    (tuned,) = Analyzer(bundle).analyze(portrait()).faces
    assert landmark_error(tuned.landmarks, face.landmarks) < 3
    assert tuned.expression.label == "smile"


def test_evaluation_names_a_missing_set_and_measures_the_rest(sets, tmp_path):
    shutil.copy(sets / "genki.zip", tmp_path)
    run = mien("evaluate", "--data", tmp_path)
    assert (list(json.loads(run.stdout)), "things.zip" in run.stderr) == (["genki"], True)


def test_only_a_whole_bundle_is_published(sets, bundle, tmp_path):
    unfinished = Bundle(bundle)
    unfinished.manifest["parts"] = {name: {} for name in STAGES if name != "colour"}
    unfinished.save_manifest()
    assert mien("train", bundle, "--data", sets).stdout.endswith(": colour.\n")
    assert "every stage is done" in mien("train", bundle, "--data", sets).stdout

    before = Bundle(bundle).manifest
    (lacking := tmp_path / "lacking").mkdir()
    shutil.copy(sets / "300w.zip", lacking)
    run = mien("train", bundle, "--data", lacking, "--stages", "colour,head", "--seed", 1)
    assert (run.returncode, Bundle(bundle).manifest) == (1, before)
    assert mien("train", bundle, "--data", sets, "--stages", "colour,head", "--seed", 1).stdout.endswith(": head.\n")

    assert "after the stages detector" in mien("train", tmp_path / "new", "--data", sets, "--stages", "head").stdout
    assert not (tmp_path / "new").exists()
    assert "'haed'. The stages are: detector" in mien("train", bundle, "--stages", "haed").stderr
