"""Boxes round faces, and what comes before and after the detector's network.

A detection is `(x, y, width, height, logit, roll)`: a square round the middle of a face's affine, and radians.
"""

import numpy as np

from mien.geometry import Array
from mien.kernels.compile import inlined, kernel
from mien.landmarks import BROW_ARCHES, CHIN, FOREHEAD, NOSE_BRIDGE

# A detection's side, as a share of its affine's.
FACE_SHARE = 0.75
# The network takes squares of this many pixels a side as its channels.
BLOCK = 4


@kernel
def face_boxes(shapes: Array) -> Array:
    """The boxes round (n, 68, 2) shapes and their foreheads."""
    boxes = np.empty((len(shapes), 4), np.float32)
    for face in range(len(shapes)):
        for axis in range(2):
            places = shapes[face, :, axis]
            rise, low, high = FOREHEAD * (places[NOSE_BRIDGE] - places[CHIN]), places[0], places[0]
            for point in range(len(places)):
                raised = places[point] + rise * (BROW_ARCHES[0] <= point < BROW_ARCHES[1])
                low, high = min(low, places[point], raised), max(high, places[point], raised)
            boxes[face, axis], boxes[face, 2 + axis] = low, high - low
    return boxes


@kernel
def box_affines(boxes: Array, template_box: Array) -> Array:
    """The upright affines in which the template, whose own box is given, would fill each box."""
    affines = np.zeros((len(boxes), 2, 3), np.float32)
    for face in range(len(boxes)):
        side = np.sqrt(boxes[face, 2] * boxes[face, 3] / (template_box[2] * template_box[3]))
        for axis in range(2):
            centre = boxes[face, axis] + boxes[face, 2 + axis] / 2
            affines[face, axis, axis] = side
            affines[face, axis, 2] = centre - side * (template_box[axis] + template_box[2 + axis] / 2)
    return affines


@kernel
def detection_affines(detections: Array) -> Array:
    affines = np.empty((len(detections), 2, 3), np.float32)
    for face in range(len(detections)):
        size, roll, affine = detections[face, 2], detections[face, 5], affines[face]
        affine[0, 0] = affine[1, 1] = size / FACE_SHARE * np.cos(roll)
        affine[1, 0] = size / FACE_SHARE * np.sin(roll)
        affine[0, 1] = -affine[1, 0]
        affine[0, 2], affine[1, 2] = detections[face, 0] + size / 2, detections[face, 1] + size / 2
    return affines


@kernel
def into_blocks(grey: Array, left: int, right: int, multiple: int) -> Array:
    """Some columns' grey levels about zero, as (1, rows, columns, BLOCK²), with both sides rounded up to a multiple.

    onnxruntime would spend a quarter of the detector's time on a first convolution over a single channel.
    """
    height, width = len(grey), min(right, grey.shape[1]) - left
    rows, columns = -(-height // multiple) * multiple // BLOCK, -(-width // multiple) * multiple // BLOCK
    blocks = np.empty((1, rows, columns, BLOCK * BLOCK), np.float32)
    # A row of blocks is laid out in bytes first, a block's line to a word, so that both loops run on vectors.
    lines, mixed = np.full((BLOCK, columns * BLOCK), 128, np.uint8), np.empty(columns * BLOCK * BLOCK, np.uint8)
    words, mixed_words = lines.view(np.uint32), mixed.view(np.uint32)
    for row in range(rows):
        for line in range(BLOCK):
            source, target = grey[min(row * BLOCK + line, height - 1), left:], lines[line]
            inside = row * BLOCK + line < height
            for x in range(width):
                target[x] = source[x] if inside else 128
        for column in range(columns):
            for line in range(BLOCK):
                mixed_words[column * BLOCK + line] = words[line, column]
        flat = blocks[0, row].reshape(-1)
        for index in range(len(mixed)):
            flat[index] = np.float32(mixed[index]) - np.float32(128)
    return blocks


@kernel
def read_grid(
    grid: Array, stride: int, least_logit: float, least_size: float, left: int, top: int, scale: float
) -> Array:
    """The detections in a (5, rows, columns) grid that starts at (left, top) in a picture shrunk by `scale`."""
    found = np.empty((grid[0].size, 6), np.float32)
    count, step = 0, stride / scale
    for row in range(grid.shape[1]):
        for column in range(grid.shape[2]):
            if grid[0, row, column] < least_logit:
                continue
            size = np.exp(grid[3, row, column]) * step
            if size >= least_size:
                found[count, 0] = (column + 0.5 + grid[1, row, column]) * step + left / scale - (size + 1) / 2
                found[count, 1] = (row + 0.5 + grid[2, row, column]) * step + top / scale - (size + 1) / 2
                found[count, 2] = found[count, 3] = size
                found[count, 4], found[count, 5] = grid[0, row, column], grid[4, row, column]
                count += 1
    return found[:count]


@inlined
def same_face(a: Array, b: Array) -> bool:
    """Whether two boxes overlap too much to hold a face each."""
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    smaller, larger = min(a[2] * a[3], b[2] * b[3]), max(a[2] * a[3], b[2] * b[3])
    return width > 0 and height > 0 and width * height > min(0.7 * smaller, 0.28 * (smaller + larger))


@kernel
def leaders(boxes: Array) -> Array:
    """For each box, the first that holds the same face and follows no other. That may be itself.

    Leaders are filed under the cells of a grid that they touch, so that a crowd takes linear time.
    """
    found, side = np.arange(len(boxes)), int(np.sqrt(len(boxes)) / 8) + 1
    width = height = 1.0
    for box in boxes:
        width, height = max(width, box[0] + box[2]), max(height, box[1] + box[3])
    filed, latest = [(0, 0)], np.zeros(side * side, np.int64)  # each entry: a leader, and the cell's entry before
    for index, box in enumerate(boxes):
        rows, columns = _cells(box[1], box[3], height, side), _cells(box[0], box[2], width, side)
        for row in rows:
            for column in columns:
                entry = latest[row * side + column]
                while entry:
                    leader, entry = filed[entry]
                    if leader < found[index] and same_face(boxes[leader], box):
                        found[index] = leader
        if found[index] == index:
            for row in rows:
                for column in columns:
                    filed.append((index, latest[row * side + column]))
                    latest[row * side + column] = len(filed) - 1
    return found


@inlined
def _cells(start: float, length: float, extent: float, count: int) -> range:
    first, last = int(start / extent * count), int((start + length) / extent * count)
    return range(min(max(first, 0), count - 1), min(max(last, 0), count - 1) + 1)


def merge_detections(detections: Array) -> Array:
    """One detection per face, strongest first: the weighted mean of the boxes that agree with its best one."""
    return _merge(detections, np.argsort(-detections[:, 4], kind="stable"))


@kernel
def _merge(detections: Array, order: Array) -> Array:
    best, sums, totals = np.empty_like(order), np.zeros_like(detections), np.zeros(len(order))
    ranked = np.empty_like(detections)
    for rank, index in enumerate(order):
        for part in range(detections.shape[1]):
            ranked[rank, part] = detections[index, part]
    for rank, leader in enumerate(leaders(ranked)):
        best[order[rank]] = leader
    for index, other in enumerate(detections):
        rank = best[index]
        if index == order[rank] or (0.7 < other[2] / ranked[rank, 2] < 1.4 and abs(other[5] - ranked[rank, 5]) < 1):
            weight = np.exp(0.5 * (other[4] - ranked[rank, 4]))
            totals[rank] += weight
            for part in range(len(other)):
                sums[rank, part] += weight * other[part]
    count = 0
    for rank, total in enumerate(totals):
        if total:
            for part in range(sums.shape[1]):
                sums[count, part] = sums[rank, part] / total
            sums[count, 4] = ranked[rank, 4]
            count += 1
    return sums[:count]


def distinct(boxes: Array) -> Array:
    """Which boxes hold a face that no earlier box holds."""
    return leaders(boxes) == np.arange(len(boxes))


@kernel
def matches(first: Array, second: Array) -> Array:
    """Which of the first boxes hold the same face as which of the second."""
    same = np.empty((len(first), len(second)), np.bool_)
    for row in range(len(first)):
        for column in range(len(second)):
            same[row, column] = same_face(first[row], second[column])
    return same
