"""What a model with landmarks of its own keeps of its base."""

import numpy as np

from mien.bundle import Bundle
from mien.kernels.svm import Svm
from mien.options import ATTRIBUTES
from mien.training.classifiers import DESCRIPTOR_LENGTH, LISTED, PORTABLE
from mien.training.svm import linear_machine

# These know nothing of the landmarks' scheme.
_KEPT = "detector", "presence", "descriptor", "bands", "svms", *(PORTABLE + name for name in ATTRIBUTES)
# These work in iBUG's, so they serve a scheme that can be turned into it.
_NEED_IBUG = "head", "cascade", "cascade-heads", "cascade-eyes"


def strip(bundle: Bundle) -> None:
    """Removes from a copy of the base all that belongs to the base's landmarks."""
    kept = {*_KEPT, *_NEED_IBUG} - ({"head"} if bundle.manifest.get("own_head") else set())
    _remove(bundle, {*(path.stem for path in bundle.files()), *bundle.manifest["parts"]} - kept)
    bundle.manifest = {name: bundle.manifest[name] for name in ("format", "parts")} | {
        "classifiers": {},
        "accuracy": {},
    }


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
    parts = (np.pad(part[..., old:], [(0, 0)] * (part.ndim - 1) + [(skipped, 0)]) for part in svm[:4])
    return svm._replace(**dict(zip(Svm._fields, parts, strict=False)))
