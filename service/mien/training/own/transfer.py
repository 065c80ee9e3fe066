"""What a model with landmarks of its own takes over from its base, and how its scheme relates to the base's."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from scipy.linalg import block_diag
from scipy.optimize import linear_sum_assignment

from mien.aam.scheme import IBUG
from mien.aam.start import StartShape
from mien.bundle import Bundle
from mien.classifiers.attributes import ATTRIBUTES
from mien.geometry import Aligner, Array, apply, invert
from mien.kernels.svm import Svm
from mien.landmarks import LOWER_INNER_LIP, LOWER_LIDS, UPPER_INNER_LIP, UPPER_LIDS
from mien.training.classifiers import DESCRIPTOR_LENGTH, LISTED, PORTABLE
from mien.training.runner import Parts
from mien.training.svm import linear_machine

_GUESSES = 4  # the network's outputs before its points
_LOCALITY = 0.3
# As shares of an affine's side: how far apart two points may lie and still mean the same place.
_SAME_PLACE, _NEARBY = 0.025, 0.045
_SIGNAL_POINTS = UPPER_LIDS + LOWER_LIDS + UPPER_INNER_LIP + LOWER_INNER_LIP
# These know nothing of the landmarks' scheme.
_KEPT = "detector", "presence", "descriptor", "embedding", "bands", "svms", *(PORTABLE + name for name in ATTRIBUTES)
# These work in iBUG's, so they serve a scheme that can be turned into it.
_NEED_IBUG = "head", "cascade", "cascade-heads", "cascade-eyes"


def adapt_start(base: Bundle, found: Array, shapes: Array) -> Parts:
    """`start` and `template`, from the base network's (m, k, 2) answers and the user's (m, n, 2) shapes."""
    start = StartShape(base)
    into_crops = np.stack([invert(affine) for affine in start.align(found)])
    found, shapes = apply(into_crops, found), apply(into_crops, shapes)
    weights = mixture(found, shapes)
    # The base's template in the new points, so that a face keeps the affine that the networks expect.
    template = weights @ start.template
    to_ibug = np.empty((0, len(weights)), np.float32)
    if is_ibug(template):
        to_ibug = IBUG
    elif start.scheme.known and _shows_signals(template, start.scheme.ibug(start.template)):
        to_ibug = mixture(shapes, start.scheme.ibug(found))
    network = _with_mixture(base.network("start"), weights)
    return {"start": network, "template": {"points": template, "to_ibug": to_ibug}}


def mixture(sources: Array, targets: Array) -> Array:
    """Weights that give each target point as a mean of source points, near ones first. Any affine keeps such means."""
    apart = np.square(targets.mean(0)[:, None] - sources.mean(0)).sum(2)
    rows, wanted = (shapes.swapaxes(1, 2).reshape(2 * len(shapes), -1).astype(float) for shapes in (sources, targets))
    weights = []
    for column, distances in zip(wanted.T, apart, strict=True):
        misses = rows - column[:, None]
        penalty = np.diag(_LOCALITY * (distances + _SAME_PLACE**2))
        row = np.linalg.solve(misses.T @ misses + penalty, np.ones(len(distances)))
        weights.append(row / row.sum())
    return np.array(weights, np.float32)


def is_ibug(template: Array) -> bool:
    """Told by shape, since other schemes have 68 points too."""
    ibug = Bundle.find("default").arrays("template")["points"]
    if template.shape != ibug.shape:
        return False
    apart = np.linalg.norm(apply(invert(Aligner(ibug)(template)), template) - ibug, axis=1)
    return bool(apart.mean() < _SAME_PLACE and apart.max() < 3 * _SAME_PLACE)


def mirror_order(template: Array) -> Array | None:
    """The point that takes each one's place in a mirrored picture, unless the scheme is lopsided."""
    centred = template - template.mean(0)
    mirrored = centred * (-1, 1)
    for _ in range(2):  # the second time without the mean face's tilt
        apart = np.linalg.norm(mirrored[:, None] - centred, axis=2)
        _, order = linear_sum_assignment(apart**2)
        mirrored = apply(Aligner(mirrored)(centred[order]), mirrored)
    points = np.arange(len(order))
    return order if (order[order] == points).all() and apart[points, order].max() < _SAME_PLACE else None


def _shows_signals(template: Array, ibug: Array) -> bool:
    """Without points on the lids and the lips, a guess at iBUG's would never blink or talk."""
    apart = np.linalg.norm(ibug[_SIGNAL_POINTS, None] - template, axis=2)
    return bool(apart.min(1).max() < _NEARBY and len(set(apart.argmin(1))) >= 6)


def _with_mixture(network: bytes, weights: Array) -> bytes:
    model = onnx.load_from_string(network)
    matrix = block_diag(np.eye(_GUESSES), np.kron(weights.T, np.eye(2))).astype(np.float32)
    (output,) = model.graph.output
    name = f"{output.name}_mixed"
    model.graph.initializer.append(numpy_helper.from_array(matrix, f"{name}_weights"))
    model.graph.node.append(helper.make_node("MatMul", [output.name, f"{name}_weights"], [name]))
    output.CopyFrom(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, matrix.shape[1]]))
    return model.SerializeToString()


def strip(bundle: Bundle) -> None:
    """Removes from a copy of the base all that belongs to the base's landmarks."""
    kept = {*_KEPT, *_NEED_IBUG} - ({"head"} if bundle.manifest.get("own_head") else set())
    _remove(bundle, {*(path.stem for path in bundle.files()), *bundle.manifest["parts"]} - kept)
    for key in bundle.manifest.keys() - {"format", "parts", "run"}:
        del bundle.manifest[key]
    bundle.manifest["classifiers"] = {}


def inherit(base: Bundle, bundle: Bundle) -> None:
    """Pose from the start network's own two angles, and the SVMs that read the descriptor alone."""
    if not len(bundle.arrays("template")["to_ibug"]):
        _remove(bundle, set(_NEED_IBUG) - ({"head"} if bundle.manifest.get("own_head") else set()))
    appearance = bundle.arrays("appearance")
    skipped = len(appearance["mean_shape"]) + len(appearance["deviations"])
    machines = {"pose": linear_machine(np.eye(3, 2))} if "pose" in base.manifest["classifiers"] else {}
    for name in ATTRIBUTES:
        if base.has(PORTABLE + name):
            machines[name] = _padded(Svm(**base.arrays(PORTABLE + name)), skipped)
    for name, machine in machines.items():
        bundle.save_arrays(name, machine._asdict())
        bundle.manifest["classifiers"][name] = LISTED[name]


def _remove(bundle: Bundle, names: set[str]) -> None:
    """Files, and the manifest's entries for the stages that made them."""
    for path in bundle.files():
        if path.stem in names:
            path.unlink()
    bundle.manifest["parts"] = {name: entry for name, entry in bundle.manifest["parts"].items() if name not in names}


def _padded(svm: Svm, skipped: int) -> Svm:
    """The same machine, for a descriptor that comes after so many other features."""
    old = len(svm.mean) - DESCRIPTOR_LENGTH
    reading = {name: getattr(svm, name)[..., old:] for name in ("mean", "gain", "vectors", "weights")}
    return svm._replace(**{name: np.insert(part, [0] * skipped, 0, -1) for name, part in reading.items()})
