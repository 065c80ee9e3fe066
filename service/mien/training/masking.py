"""Draws a mask on a face whose landmarks are known."""

import cv2
import numpy as np
from numpy.random import Generator

from mien.geometry import Array
from mien.landmarks import CHIN, NOSE_BRIDGE

_NOSE_TIP = 30


def wear_mask(rng: Generator, grey: Array, shape: Array) -> Array:
    """Dark or light; plain, pleated or printed; lit roughly as the face under it is."""
    height = float(np.linalg.norm(down := shape[CHIN] - shape[NOSE_BRIDGE])) + 1e-6
    first = rng.integers(1, 4)
    top = shape[NOSE_BRIDGE] + rng.uniform(0.15, 0.9) * (shape[_NOSE_TIP] - shape[NOSE_BRIDGE])
    outline = np.vstack([shape[first : 17 - first], shape[_NOSE_TIP], shape[48:60]])
    outline = np.vstack([outline + rng.uniform(0, 0.15) * (outline - outline.mean(0)), top])
    cover = cv2.fillConvexPoly(np.zeros_like(grey), cv2.convexHull(outline.round().astype(np.int32)), (255,))

    rows, columns = np.indices(grey.shape, np.float32)
    along = (columns * down[0] + rows * down[1]) / height**2
    light = cv2.blur(grey.astype(np.float32), (int(height / 2) + 1,) * 2) / (cv2.mean(grey, cover)[0] + 1)
    shade = rng.uniform(5, 60) if rng.random() < 0.5 else rng.uniform(60, 250)
    cloth = shade * (0.6 + 0.4 * light + rng.uniform(-0.1, 0.1) * np.sin(rng.uniform(10, 50) * along))
    cells = np.ceil(np.array(grey.shape) / height * rng.uniform(4, 16)).astype(int)
    spots = rng.normal(0, 70 if rng.random() < 0.25 else 4, cells).astype(np.float32)
    cloth += cv2.resize(spots, grey.shape[::-1], interpolation=cv2.INTER_CUBIC)
    opacity = cv2.blur(cover, (2, 2)) / 255
    return (grey + opacity * (cloth.clip(0, 255) - grey)).astype(np.uint8)
