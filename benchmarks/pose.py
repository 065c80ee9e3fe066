"""Head pose on `genki` and `pointing04`: every prebuilt model, and MediaPipe Face Mesh.

Face Mesh gives 3D points but no angles. Its angles are those of the rotation from its own mean face, and in a second
row also pass through a linear map that is fitted on the training splits, as mien's own angles are.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from footage import DATA
from mien import Analyzer
from mien.bundle import bundles_in, prebuilt_folder
from mien.geometry import Array
from mien.imaging.decode import load_rgb
from mien.training.data import Sample, Split
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.transform import Rotation

HERE = Path(__file__).parent
ANGLES = "yaw", "pitch", "roll"
SETS = {"genki": 3, "pointing04": 2}  # how many of the angles each has
MESH_POINTS, MOST_FACES, LEVEL_DEGREES = 468, 4, 8


def load(split: Split, name: str) -> list[Sample]:
    samples = DATA.load(split, name)
    return [s for s in samples if name == "genki" or (abs(s.face["yaw"]) <= 45 and abs(s.face["pitch"]) <= 30)]


def labels(samples: list[Sample]) -> Array:
    """The heads of `pointing04` count as level."""
    return np.array([[sample.face.get(angle, 0) for angle in ANGLES] for sample in samples], float)


def mien(analyzer: Analyzer, samples: list[Sample]) -> Array:
    """The largest face's angles, or NaN."""
    found = [analyzer.analyze(sample.encoded).faces for sample in samples]
    return np.array([[getattr(faces[0].pose, angle) if faces else np.nan for angle in ANGLES] for faces in found])


class MediaPipe:
    def __init__(self, python: Path, samples: list[Sample]) -> None:
        self._python = python
        meshes, truths = self._meshes(samples), labels(samples)
        found = np.isfinite(meshes).all((1, 2))
        meshes, truths = meshes[found], truths[found]
        self._mean = meshes[(np.abs(truths) < LEVEL_DEGREES).all(1)].mean(0)
        self._map = np.linalg.lstsq(np.c_[self._angles(meshes), np.ones(len(meshes))], truths)[0]

    def __call__(self, samples: list[Sample]) -> dict[str, Array]:
        angles = self._angles(self._meshes(samples))
        return {"MediaPipe": angles, "MediaPipe, calibrated": angles @ self._map[:3] + self._map[3]}

    def _angles(self, meshes: Array) -> Array:
        angles = np.full((len(meshes), 3), np.nan)
        for index in np.flatnonzero(np.isfinite(meshes).all((1, 2))):
            matrix = orthogonal_procrustes(self._mean, meshes[index])[0].T
            angles[index, [2, 0, 1]] = Rotation.from_matrix(matrix).as_euler("ZYX", degrees=True)
        return angles

    def _meshes(self, samples: list[Sample]) -> Array:
        """The largest face of each picture, centred and of unit size, with z toward the camera; or NaN."""
        with tempfile.NamedTemporaryFile(suffix=".npz") as file:
            np.savez(file.name, *(load_rgb(sample.encoded) for sample in samples))
            job = json.dumps({"frames": file.name, "still": True, "faces": MOST_FACES, "depth": True})
            command = [self._python, HERE / "mediapipe_peer.py"]
            answer = subprocess.run(command, input=job, capture_output=True, text=True, check=True).stdout
        meshes = np.full((len(samples), MESH_POINTS, 3), np.nan)
        for mesh, faces in zip(meshes, json.loads(answer)["landmarks"], strict=True):
            if faces:
                largest = max((face - np.mean(face, 0) for face in faces), key=np.linalg.norm)
                mesh[:] = largest * (1, 1, -1) / np.linalg.norm(largest)
        return meshes


def figures(answers: Array, truths: Array, angles: int) -> list[str]:
    """Mean errors over the faces found. Sets differ on the zero of pitch, so its median offset is given apart."""
    errors = (answers - truths)[np.isfinite(answers).all(1)]
    offset = np.median(errors[:, 1])
    means = [f"{mean:.2f}°" for mean in np.abs(errors - (0, offset, 0)).mean(0)[:angles]]
    return [f"{len(errors) / len(truths):.1%}", *means, *[""] * (3 - angles), f"{offset:+.1f}°"]


def main(python: str | Path = HERE.parent / ".peers/mediapipe/bin/python") -> None:
    """The argument is the Python that has MediaPipe."""
    peer = MediaPipe(Path(python), [sample for name in SETS for sample in load("train", name)[::2]])
    analyzers = {name: Analyzer(name, device="cpu") for name in bundles_in(prebuilt_folder())}
    print(f"| Set | System | Found | Yaw | Pitch | Roll | Pitch offset |\n{'| --- ' * 7}|")
    for name, angles in SETS.items():
        samples = load("test", name)
        systems = {f"mien `{model}`": mien(analyzer, samples) for model, analyzer in analyzers.items()} | peer(samples)
        for system, answers in systems.items():
            print(f"| `{name}` | {system} | {' | '.join(figures(answers, labels(samples), angles))} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
