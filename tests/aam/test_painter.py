from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien import MienError
from mien.geometry import apply, square_affine
from mien.imaging.mesh import warp_mesh
from mien.landmarks import landmark_error
from mien.pipeline.options import View
from mien.pipeline.outputs import Face
from mien.reports.overlay import draw_faces
from skimage import data
from support import encode, portrait


def change(before, after):
    return np.abs(after.astype(int) - before).max(2)


@given(x=st.floats(50, 70), y=st.floats(50, 70), side=st.floats(40, 60), degrees=st.floats(-180, 180))
def test_a_mesh_carries_the_texture_with_its_points(x, y, side, degrees):
    """Each pixel of the texture holds its own coordinates."""
    texture, frame = np.indices((61, 61), np.float32)[::-1].transpose(1, 2, 0), square_affine(x, y, side, degrees)
    square = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
    warped = warp_mesh(texture, 60 * square + 30, apply(frame, square), np.array([[0, 1, 2], [0, 2, 3]]), (120, 110))
    for point in 0.6 * square:
        column, row = apply(frame, point[None])[0].round().astype(int)
        assert warped[row, column] == pytest.approx(60 * point + 30, abs=1.2)


def test_a_synthesised_face_is_in_colour_and_gives_back_its_coefficients(analyzer, face):
    picture = analyzer.synthesize(face.coefficients)
    assert (picture.dtype, picture.shape) == (np.uint8, (256, 256, 3))
    assert picture[100:156, 100:156, 0].mean() > picture[100:156, 100:156, 2].mean() + 10
    (found,) = analyzer.analyze(picture, cropped=True).faces
    assert np.corrcoef(found.coefficients, face.coefficients)[0, 1] > 0.7


def test_missing_coefficients_are_zero(analyzer, face):
    assert np.array_equal(analyzer.synthesize([]), analyzer.synthesize(0 * face.coefficients))
    assert np.array_equal(analyzer.synthesize([1, -2]), analyzer.synthesize([1.0, -2.0, 0.0]))
    assert not np.array_equal(analyzer.synthesize([1, -2]), analyzer.synthesize([]))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=20))
def test_any_finite_coefficients_give_a_picture(analyzer, coefficients):
    assert analyzer.synthesize(coefficients).shape == (256, 256, 3)


@pytest.mark.parametrize(
    "bad", [[0] * 999, [np.nan], [np.inf], [10**400], ["1"], [[1]], [None], [True], "1", 1, {}, None]
)
def test_bad_coefficients_are_refused(analyzer, bad):
    with pytest.raises(MienError, match="coefficients") as error:
        analyzer.synthesize(bad)
    assert error.value.code == "bad_option"


def test_synthesis_and_avatar_repaint_the_face_alone(analyzer, face):
    (left, top), (right, bottom) = face.landmarks.min(0).astype(int) - 1, face.landmarks.max(0).astype(int) + 3
    changes = {view: change(portrait(), analyzer.render(portrait(), view)) for view in ("synthesis", "avatar")}
    assert 0 < changes["synthesis"].sum() < changes["avatar"].sum()
    for changed in changes.values():
        assert changed[top:bottom, left:right].sum() == changed.sum()
    (fitted,) = analyzer.analyze(analyzer.render(portrait(), "avatar")).faces
    assert landmark_error(fitted.landmarks, face.landmarks) < 6


@pytest.mark.parametrize("tint", [(1, 1, 1), (0.5, 0.33, 0.25)], ids=["light", "dark"])
def test_an_avatar_has_the_colour_of_the_skin_up_to_the_brow(analyzer, face, tint):
    picture = (portrait() * tint).astype(np.uint8)
    avatar, points = analyzer.repaint(picture, [face]), face.landmarks
    for place in points[[2, 31]].mean(0), points[[14, 35]].mean(0), points[[21, 22, 27]].mean(0):
        x, y = place.round().astype(int)
        before, after = (each[y - 4 : y + 5, x - 4 : x + 5].mean((0, 1)) for each in (picture, avatar))
        assert after / after.sum() == pytest.approx(before / before.sum(), abs=0.015)
        assert after.sum() == pytest.approx(before.sum(), rel=0.12)


@pytest.mark.parametrize("view", get_args(View))
def test_every_source_and_option_can_be_rendered(analyzer, view):
    grey, opaque = portrait()[..., 1], np.dstack([portrait(), np.full(portrait().shape[:2], 255, np.uint8)])
    for source in encode(portrait()), grey, grey[..., None], opaque:
        assert analyzer.render(source, view, fields="box").shape == portrait().shape
    for box in (-50, -50, 51, 51), (10, 10, 1, 1), (-5000, -5000, 10_000, 10_000):
        assert analyzer.render(portrait(), view, box=box).shape == portrait().shape
    assert np.array_equal(analyzer.render(data.coffee(), view), data.coffee())


def test_an_unknown_view_lists_the_valid_ones(analyzer):
    with pytest.raises(MienError, match="'overlay', 'synthesis' or 'avatar'"):
        analyzer.render(portrait(), "cartoon")


def test_a_streams_frame_is_repainted_from_its_landmarks(analyzer):
    faces = analyzer.stream(fields="landmarks").push(portrait()).faces
    still = analyzer.analyze(portrait(), fields="landmarks,gaze").faces  # with the lids that a stream has
    assert change(analyzer.repaint(portrait(), still), analyzer.repaint(portrait(), faces)).mean() < 0.1
    with pytest.raises(MienError, match="coefficients"):
        analyzer.repaint(portrait(), faces, "synthesis")


def test_the_overlay_draws_any_landmark_scheme(face):
    changed = change(portrait(), draw_faces(portrait(), [Face(landmarks=face.landmarks[::7])], ibug=False))
    columns, rows = face.landmarks[::7].round().astype(int).T
    assert changed[rows, columns].all()


def test_each_mode_is_a_row_round_the_mean_face(analyzer):
    rows = [np.hsplit(row, 5) for row in np.vsplit(analyzer.draw_modes(2), 2)]
    assert np.array_equal(rows[0][2], rows[1][2])
    assert not np.array_equal(rows[0][0], rows[1][0])
