"""The 2.5D model: its geometry, its search on faces that it drew itself, and its training."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien import MienError
from mien.aam.head import HeadFitter
from mien.aam.synthesis import render
from mien.bundle import Bundle
from mien.geometry import apply, square_affine
from mien.imaging.decode import load_picture
from mien.imaging.mesh import warp_mesh
from mien.kernels.head import POSE, place, rotation, turn
from mien.kernels.head_search import (
    CORRELATION,
    EUCLIDEAN,
    MUTUAL_INFORMATION,
    HeadSearch,
    mutual_information,
    search_heads,
    visibility,
)
from mien.landmarks import CHIN, JAW, landmark_error
from mien.training.head import shape_from_views, shapes_from_scans, train_head
from mien.training.portraits import Portrait
from support import placed, portrait, rough_head

NOSE_TIP = 30


@pytest.fixture(scope="module")
def fitter(analyzer):
    return HeadFitter(analyzer.model.bundle)


@pytest.fixture(scope="module")
def head(fitter):
    return fitter.head


def parameters(head, yaw=0, pitch=0, roll=0, x=64, y=64, scale=24):
    return np.array([yaw, pitch, roll, x, y, scale, *[0] * len(head.shape_basis)], np.float32)


def posed(head, *pose, **more):
    return place(head.mean_shape, head.shape_basis, head.slides, parameters(head, *pose, **more))


def drawn(head, *pose):
    """The mean face on a 128 px patch."""
    front, points = posed(head)[:, :2].copy(), posed(head, *pose)
    texture = render(head, front, head.mean_texture, 128)
    return warp_mesh(texture, front, points[:, :2], head.triangles, (128, 128), points[:, 2])


def degrees(most):
    return st.floats(-most, most)


def test_angles_have_the_signs_of_the_interface(head):
    front = posed(head)
    assert posed(head, yaw=20)[NOSE_TIP, 0] > front[NOSE_TIP, 0]
    assert posed(head, pitch=20)[NOSE_TIP, 1] < front[NOSE_TIP, 1]
    assert posed(head, roll=20)[CHIN, 0] < front[CHIN, 0]


@given(degrees(90), degrees(60), degrees(180))
def test_without_sliding_a_head_turns_rigidly(head, yaw, pitch, roll):
    points = turn(head.mean_shape, head.slides[:0], rotation(parameters(head, yaw, pitch, roll)))
    before = head.mean_shape.reshape(-1, 3)
    assert np.allclose(points @ points.T, before @ before.T, atol=1e-4)


@given(st.floats(5, 90))
def test_only_the_far_jaw_slides_and_it_moves_outward(head, yaw):
    matrix = rotation(parameters(head, yaw))
    slid = (turn(head.mean_shape, head.slides, matrix) - turn(head.mean_shape, head.slides[:0], matrix))[:, 0]
    assert (slid[CHIN + 3 : JAW.stop] > 0).all()
    assert not slid[:CHIN].any()
    assert not slid[JAW.stop :].any()


@given(degrees(90), degrees(35), degrees(170), st.floats(5, 500))
def test_a_lift_finds_the_pose_and_depths_that_made_a_shape(fitter, yaw, pitch, roll, scale):
    points = posed(fitter.head, yaw, pitch, roll, 900, -40, scale)
    (depths,), (angles,) = fitter.lift(points[None, :, :2])
    assert rotation(angles) == pytest.approx(rotation(np.float32([yaw, pitch, roll])), abs=0.05)
    if abs(yaw) < 60:  # in profile, pitch and roll are one
        assert angles == pytest.approx([yaw, pitch, roll], abs=1)
    assert depths == pytest.approx(points[:, 2] - points[:, 2].mean(), abs=0.1 * scale)


def test_a_lift_of_no_face_is_finite(fitter):
    shapes = np.random.default_rng(0).normal(0, 50, (30, 68, 2))
    shapes[0], shapes[1], shapes[2, :, 0] = 0, 7, 3
    assert all(np.isfinite(part).all() for part in fitter.lift(shapes))
    assert fitter.lift(shapes[:0])[0].shape == (0, 68)


def test_the_far_side_of_a_turned_head_is_left_out(head):
    front, turned = (visibility(head, posed(head, yaw)[:, :2].ravel(), np.float32(24)) for yaw in (0, 70))
    across = head.mean_shape[::3][head.triangles].mean(1)
    assert front == pytest.approx(1, abs=1e-3)
    assert (turned[across > 0] == 0).mean() > 0.3
    assert turned[across < 0].mean() > 2 * turned[across > 0].mean()


@given(st.integers(0, 1000))
def test_mutual_information_is_symmetric_and_sees_any_dependence(seed):
    (a, b), weights = np.random.default_rng(seed).normal(size=(2, 4000)).astype("f"), np.full(4000, 1 / 4000, "f")
    assert mutual_information(a, b, weights) == pytest.approx(mutual_information(b, a, weights), abs=1e-4)
    assert 0 <= mutual_information(a, b, weights) < 0.05 < 0.5 < mutual_information(a, 2 * abs(a) - 2, weights)


@pytest.mark.parametrize("measure", [EUCLIDEAN, CORRELATION, MUTUAL_INFORMATION])
def test_the_search_finds_the_yaw_of_a_drawn_face_and_keeps_its_limits(head, measure):
    yaws, limits = np.array([-40, -22, 3, 31, 60]), np.array([45, 5, 5, 6, 6, 1])
    patches = np.stack([drawn(head, yaw, 2, -3, 66, 63) for yaw in yaws])
    origins, plan = np.tile(parameters(head), (5, 1)), HeadSearch(np.float32(limits), measure, simplexes=5, restarts=1)
    rigid = head._replace(texture_only=head.texture_only[:0])
    found, correlations, _ = search_heads(rigid, plan, patches, origins, np.zeros((5, 136), np.float32))
    assert found[:4, 0] == pytest.approx(yaws[:4], abs=3)
    assert correlations[:4].min() > 0.9
    assert (abs(found - origins)[:, :POSE] <= limits + 1e-4).all()


@pytest.mark.parametrize("roll", [0, 25])
def test_the_tethered_search_draws_a_shifted_fit_back(analyzer, fitter, face, roll):
    picture = load_picture(placed(portrait(), degrees=roll))
    start, expected = analyzer.model.finder.start, apply(square_affine(320, 240, 1, roll), face.landmarks - (160, 144))
    starts = start(picture, start.align(expected[None].astype(np.float32)))
    shapes = analyzer.model.fitter(picture, starts).shapes
    fits, shifted = fitter.search(picture, starts.affines, shapes), shapes + np.float32([0, 2])
    assert landmark_error(fits.shapes, shapes) < 2
    assert landmark_error(fitter.search(picture, starts.affines, shifted).shapes, shapes) < landmark_error(
        shifted, shapes
    )
    depths, angles = fitter.lift(shapes)
    assert fits.angles == pytest.approx(angles, abs=3)
    assert fits.depths == pytest.approx(depths, abs=3)
    assert fits.depths.argmax() == NOSE_TIP

    blank = fitter.search(load_picture(np.zeros((1, 1), np.uint8)), starts.affines, shapes)
    assert blank.shapes == pytest.approx(shapes, abs=0.01)
    assert 0 < blank.similarities < 0.1 < 0.5 < fits.similarities <= 1


@given(st.sampled_from([-1, 1]), st.floats(0.1, 10), degrees(25), st.booleans())
def test_a_front_and_a_profile_give_the_3d_shape(head, side, scale, tilt, half_hidden):
    solid = 50 * head.mean_shape.reshape(-1, 3)
    profile = apply(square_affine(300, -20, scale, tilt), solid[:, [2, 1]] * (side, 1))
    if half_hidden:
        profile[side * solid[:, 0] > 1] = np.nan
    assert shape_from_views(solid[:, :2] + 99, profile) == pytest.approx(solid, abs=0.5)


def test_views_that_cannot_give_a_shape_are_refused(face):
    for profile in face.landmarks[:9], 0 * face.landmarks, np.nan * face.landmarks:
        with pytest.raises(MienError, match="landmarks"):
            shape_from_views(face.landmarks, profile)


@pytest.mark.parametrize(("scheme", "count"), [(slice(None), 20), (slice(17, None, 4), 20), (slice(None), 3)])
def test_a_model_learns_from_few_faces_in_any_scheme(face, analyzer, tmp_path, scheme, count):
    rng, picture = np.random.default_rng(0), load_picture(portrait())
    marks = face.landmarks + rng.normal(0, 0.5, (count, 68, 2)).astype(np.float32)
    portraits, shapes = shapes_from_scans([Portrait(picture, shape) for shape in marks], rough_head(face.landmarks))
    portraits = [Portrait(picture, shape[scheme].copy()) for _, shape in portraits]
    bundle = Bundle.create(tmp_path)
    bundle.save_arrays("head", train_head(portraits, shapes[:, scheme])._asdict())

    fitter = HeadFitter(bundle)
    assert fitter.lift(posed(fitter.head, 40, -10, 5)[None, :, :2])[1][0] == pytest.approx([40, -10, 5], abs=2)
    fits = fitter.search(picture, analyzer.model.finder.in_crop(picture).affines, face.landmarks[None, scheme].copy())
    assert fits.shapes[0] == pytest.approx(face.landmarks[scheme], abs=2)
    assert fits.similarities > 0.7
