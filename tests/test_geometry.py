from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien.detection.detector import plan_scans
from mien.geometry import Aligner, affine_degrees, affine_side, apply, compose, invert, overlaps, square_affine
from mien.imaging.pyramid import Pyramid
from mien.kernels.affines import into_patch, out_of_patch
from mien.kernels.boxes import leaders, matches

POINTS = np.random.default_rng(0).uniform(-0.5, 0.5, (9, 2)).astype(np.float32)

places = st.floats(-500, 500)
frames = st.builds(square_affine, places, places, st.floats(10, 500), st.floats(-179, 179))


@given(frames)
def test_a_frame_is_recovered_from_the_points_it_maps(frame):
    assert Aligner(POINTS)(apply(frame, POINTS)) == pytest.approx(frame, abs=0.01)
    assert apply(compose(invert(frame), frame), POINTS) == pytest.approx(POINTS, abs=1e-3)
    assert square_affine(*frame[:, 2], affine_side(frame), affine_degrees(frame)) == pytest.approx(frame, abs=0.01)


@given(frames)
def test_shapes_survive_the_way_into_a_patch_and_back(frame):
    shape, back = apply(frame, POINTS), np.empty_like(POINTS)
    flat = into_patch(frame, shape, 128)
    out_of_patch(frame, flat, 128, back)
    assert flat == pytest.approx((POINTS.ravel() + 0.5) * 128 - 0.5, abs=0.01)
    assert back == pytest.approx(shape, abs=0.01)


@given(st.floats(20, 400), st.floats(-180, 180))
def test_a_crop_shows_the_right_place_at_every_level(side, degrees):
    rows, columns = np.indices((801, 801))
    blob = 250 * np.exp(-((columns - 402.3) ** 2 + (rows - 397.1) ** 2) / (side / 9) ** 2)
    frame = square_affine(400, 400, side, degrees)
    crop = Pyramid(blob.round().astype(np.uint8)).crop(frame, 32).astype(float)
    centre = (np.indices(crop.shape)[::-1] * crop).sum((1, 2)) / crop.sum()
    assert apply(frame, (centre[None] + 0.5) / 32 - 0.5)[0] == pytest.approx([402.3, 397.1], abs=0.15)


def test_overlap_is_shared_area_over_joint_area():
    boxes = np.array([[0, 0, 2, 2], [1, 0, 2, 2], [5, 5, 1, 1]])
    assert overlaps(boxes[:1], boxes)[0] == pytest.approx([1, 1 / 3, 0])


@given(st.integers(1, 6000), st.integers(1, 6000), st.floats(16, 300), st.sampled_from([224, 1024]), st.integers(0, 3))
def test_scans_cover_the_picture_at_every_face_size(width, height, min_face, strip, turns):
    scans = plan_scans(width, height, min_face, strip, turns)
    width, height = (height, width) if turns % 2 else (width, height)
    for scale in {scan.scale for scan in scans}:
        at_scale = [scan for scan in scans if scan.scale == scale]
        strips, bands = sorted({(s.left, s.right) for s in at_scale}), sorted({(s.top, s.bottom) for s in at_scale})
        assert len(at_scale) == len(strips) * len(bands)
        for spans, side in (strips, width), (bands, height):
            assert spans[0][0] == 0
            assert spans[-1][1] >= round(side * scale)
            assert all(end - start >= 64 for (_, end), (start, _) in pairwise(spans))
    assert min(width, height) * scans[-1].scale <= 64


boxes = st.tuples(*[st.integers(0, 12)] * 2, *[st.integers(1, 12)] * 2)


@given(boxes, boxes)
def test_overlap_agrees_with_counting_pixels(first, second):
    masks = np.zeros((2, 24, 24), bool)
    for mask, (x, y, width, height) in zip(masks, (first, second), strict=True):
        mask[y : y + height, x : x + width] = True
    assert overlaps(np.array([first]), np.array([second])) == pytest.approx(masks.all(0).sum() / masks.any(0).sum())


@given(frames, frames)
def test_composed_frames_map_as_one_after_the_other(outer, inner):
    assert apply(compose(outer, inner), POINTS) == pytest.approx(apply(outer, apply(inner, POINTS)), abs=0.2)


@given(frames, st.integers(1, 40), st.integers(1, 40))
def test_a_crop_off_the_edge_of_any_picture_repeats_the_edge(frame, width, height):
    assert (Pyramid(np.full((height, width), 77, np.uint8)).crop(frame, 16) == 77).all()


@given(st.integers(0, 2**32), st.integers(0, 600))
def test_a_box_follows_the_first_leader_on_its_face_however_many_there_are(seed, count):
    rng = np.random.default_rng(seed)
    boxes = np.hstack([rng.uniform(-30, 400, (count, 2)), 8 + rng.exponential(20, (count, 2))]).astype(np.float32)
    same, expected = matches(boxes, boxes), []
    for index in range(count):
        expected.append(next((lead for lead in sorted(set(expected)) if same[lead, index]), index))
    assert leaders(boxes).tolist() == expected
