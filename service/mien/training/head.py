"""Builds the 2.5D appearance model (section 2.2 of its paper), and the 3D shapes that it learns from."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import orthogonal_procrustes

from mien.aam.head import SIDE, head_affines
from mien.errors import BadData
from mien.geometry import Aligner, Array
from mien.kernels.affines import into_patch
from mien.kernels.head import PITCH, POSE, SCALE, YAW, Head, lift, rotation
from mien.landmarks import JAW
from mien.training.appearance import principal_components, textures_of, triangulate
from mien.training.portraits import Portrait, make_template
from mien.training.settings import HEAD

# An expression of `heads3d` is at its strongest at 1.
_TYPICAL_EXPRESSION = 0.3
_SCAN_MODES = 40
_FRONTAL_SHARE = 0.6


def train_head(portraits: Sequence[Portrait], shapes: Array, slides: Sequence[int] = ()) -> Head:
    """The model of frontal portraits and their (n, landmarks, 3) shapes, which may be of any size and place.

    `slides` are the landmarks that follow the silhouette: the jaw's in order, with the chin in the middle.
    """
    if len(portraits) < 2:
        raise BadData(f"A 2.5D model needs at least two faces, and {len(portraits)} were given.")
    shapes = _aligned(shapes).reshape(len(shapes), -1)
    mean_shape = shapes.mean(0)
    front = mean_shape.reshape(-1, 3)[:, :2]
    _, corners, barycentric = triangulate(front, HEAD.texture_width)
    triangles, owners = np.unique(corners, axis=0, return_inverse=True)
    affines = head_affines(Aligner(make_template(list(portraits)))(np.stack([shape for _, shape in portraits])))
    patches = np.stack([picture.crop(affine, SIDE) for (picture, _), affine in zip(portraits, affines, strict=True)])
    inside = np.stack([into_patch(affine, shape, SIDE) for (_, shape), affine in zip(portraits, affines, strict=True)])
    textures = textures_of(patches, inside, corners, barycentric)
    shape_basis, texture_basis, texture_only, deviations = _combined(shapes - mean_shape, textures - textures.mean(0))
    head = Head(
        mean_shape=mean_shape,
        shape_basis=shape_basis,
        slides=np.array(slides, np.int32),
        noise=np.array([HEAD.noise]),
        mean_texture=textures.mean(0),
        texture_basis=texture_basis,
        texture_only=texture_only,
        texture_deviations=deviations,
        corners=corners,
        barycentric=barycentric,
        owners=owners.ravel().astype(np.uint16),
        triangles=triangles,
        areas=np.linalg.det(front[triangles[:, 1:]] - front[triangles[:, :1]]) / 2,
    )
    return Head(*(np.ascontiguousarray(part, np.float32 if part.dtype.kind == "f" else None) for part in head))


def shapes_from_scans(portraits: Sequence[Portrait], heads: dict[str, Array]) -> tuple[list[Portrait], Array]:
    """The more frontal of some 68-point portraits, and their 3D shapes: as annotated, with depth from `heads3d`."""
    mean, to_model = scan_units(heads)
    offsets = np.concatenate(
        [heads.get("identity", heads["expression"][:0]), _TYPICAL_EXPRESSION * heads["expression"]]
    )
    _, sizes, directions = np.linalg.svd((offsets * to_model).reshape(len(offsets), -1), full_matrices=False)
    basis = (sizes * directions.T).T[:_SCAN_MODES]
    landmarks = np.stack([shape for _, shape in portraits])
    basis = np.ascontiguousarray(basis, np.float32)
    parameters, points = lift(mean, basis, np.array(JAW, np.int32), np.array([HEAD.noise], np.float32), landmarks)

    shapes = (mean + parameters[:, POSE:] @ basis).reshape(points.shape)
    unexplained = (landmarks - points[..., :2]) / parameters[:, SCALE, None, None]
    shapes += unexplained @ np.stack([rotation(pose)[:2] for pose in parameters])
    turned = np.hypot(parameters[:, YAW], parameters[:, PITCH])
    kept = np.flatnonzero(turned <= np.quantile(turned, _FRONTAL_SHARE, method="higher"))
    return [portraits[index] for index in kept.tolist()], shapes[kept]


def scan_units(heads: dict[str, Array]) -> tuple[Array, Array]:
    """`heads3d`'s neutral face as a `Head`'s mean shape, and the factors that bring its offsets to the same units."""
    neutral = heads["neutral"] - heads["neutral"].mean(0)
    units = np.array([1, -1, 1]) / _radius(neutral)
    return (neutral * units).ravel().astype(np.float32), units


def shape_from_views(front: Array, profile: Array) -> Array:
    """One (landmarks, 3) shape from the same (landmarks, 2) points in a frontal view and a profile (equation 1).

    The profile may face either way, at any size, place and tilt. A point that is NaN there gets its twin's depth.
    """
    if front.shape != profile.shape:
        raise BadData(f"A frontal view has {len(front)} landmarks and its profile {len(profile)}. Mark the same ones.")
    seen = np.isfinite(profile).all(1)
    front, side = front - front.mean(0), profile[seen]
    # Heights are what the two views share.
    (across, down, _), _, rank, _ = np.linalg.lstsq(np.column_stack([side, np.ones(len(side))]), front[seen, 1])
    if rank < 3:
        raise BadData("A profile needs at least three landmarks that are not on one line.")
    depths = np.empty(len(front))
    depths[seen] = (side - side.mean(0)) @ (down, -across)
    if depths[seen] @ np.abs(front[seen, 0]) > 0:  # a face's middle is nearer than its sides
        depths[seen] *= -1
    twins = np.linalg.norm(front[~seen, None] * (-1, 1) - front[seen], axis=2).argmin(1)
    depths[~seen] = depths[seen][twins]
    return np.column_stack([front, depths - depths.mean()])


def _radius(shapes: Array) -> Array:
    return np.sqrt(np.square(shapes[..., :2]).sum(-1, keepdims=True).mean(-2, keepdims=True))


def _aligned(shapes: Array) -> Array:
    """Procrustes analysis in 3D. The mean keeps facing as the shapes do on average."""
    shapes = shapes - shapes.mean(1, keepdims=True)
    shapes = shapes / _radius(shapes)
    for _ in range(2):
        mean = shapes.mean(0)
        fits = (orthogonal_procrustes(shape, mean) for shape in shapes)
        shapes = np.stack([shape @ matrix / overlap for shape, (matrix, overlap) in zip(shapes, fits, strict=True)])
    return shapes / _radius(shapes.mean(0))


def _combined(shapes: Array, textures: Array) -> tuple[Array, Array, Array, Array]:
    """The three bases of `Head` and the last one's deviations, from centred rows (equations 2 to 4)."""
    most = len(shapes) - 1  # few rows allow fewer modes
    shape_modes, _ = principal_components(shapes, min(HEAD.shape_modes, most, shapes.shape[1]))
    texture_modes, _ = principal_components(textures, min(HEAD.texture_modes, most))
    shapes, textures = shapes @ shape_modes.T, textures @ texture_modes.T
    weight = (np.linalg.norm(textures) + 1e-6) / (np.linalg.norm(shapes) + 1e-6)
    modes, deviations = principal_components(np.hstack([weight * shapes, textures]), min(HEAD.combined_modes, most))
    shape_part, texture_part = np.hsplit(deviations[:, None] * modes, [len(shape_modes)])
    # Any rotation of standard normal coefficients describes the same faces. This one gathers the change of shape.
    mixing = np.linalg.svd(shape_part)[0].T
    moving, still = np.vsplit(mixing, [len(shape_modes)])
    _, deviations, texture_only = np.linalg.svd(still @ texture_part, full_matrices=False)
    shape_basis, texture_basis = moving @ shape_part @ shape_modes / weight, moving @ texture_part @ texture_modes
    return shape_basis, texture_basis, texture_only @ texture_modes, deviations
