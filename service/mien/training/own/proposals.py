"""Model-labelled landmarks for new pictures, for a person to correct."""

from pathlib import Path
from typing import NamedTuple

from mien.analyzer import Analyzer
from mien.errors import BadData, MienError, NoFace
from mien.training.own.files import Folder
from mien.training.own.pts import write_pts
from mien.training.progress import progress


class Proposal(NamedTuple):
    file: str
    confidence: float = 0
    faces: int = 0  # the largest is the one that is marked
    problem: str = ""


def propose(analyzer: Analyzer, images: Path, cropped: bool) -> list[Proposal]:
    """Writes a .pts file beside each picture that has none. The worst fit comes first, and failures before that."""
    folder = Folder(images)
    proposals = []
    marked = {picture for pts in folder.fronts for picture in folder.named_like(pts)}
    for picture in progress([path for path in folder.pictures if path not in marked], "Proposing landmarks"):
        name, pts = picture.relative_to(images).as_posix(), picture.with_suffix(".pts")
        try:
            if len(folder.named_like(pts)) > 1:
                raise BadData(f"Another picture would share {pts.name}. Rename one.")
            faces = analyzer.analyze(picture, fields="landmarks,confidence", cropped=cropped).faces
            if not faces or faces[0].landmarks is None:
                raise NoFace("No face was found.")
            write_pts(pts, faces[0].landmarks)
            proposals.append(Proposal(name, round(faces[0].confidence or 0, 4), len(faces)))
        except (MienError, OSError) as error:
            proposals.append(Proposal(name, problem=str(error)))
    return sorted(proposals, key=lambda proposal: (proposal.faces > 0, proposal.confidence))
