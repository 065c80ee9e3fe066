"""The one decoder: any picture in, upright pixels out."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np
from PIL import Image, ImageOps

from mien.geometry import Array


def decode_grey(data: bytes) -> Array:
    return np.asarray(Image.open(io.BytesIO(data)).convert("L"))
