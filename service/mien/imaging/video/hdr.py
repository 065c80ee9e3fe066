"""Makes HDR colours look right on a plain screen. FFmpeg's exact way takes ten times as long."""

import cv2
import numpy as np

from mien.geometry import Array

_PQ, _HLG = 16, 18
# A white page's brightness in nits, by ITU-R BT.2408.
_WHITE = 203
# Brighter light than this share of white is squeezed, so that highlights keep some detail.
_KNEE = 0.75
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])


def tone_map(rgb: Array, transfer: int) -> Array:
    """`transfer` is FFmpeg's number for the frame's curve. Plain video is returned as it is."""
    if transfer not in _CURVES:
        return rgb
    return cv2.transform(cv2.LUT(rgb, _CURVES[transfer]), _BT2020_TO_BT709)


def _pq_nits(signal: Array) -> Array:
    root = signal ** (1 / 78.84375)
    return 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)


def _hlg_nits(signal: Array) -> Array:
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return 1000 * scene**1.2


def _levels(nits: Array) -> Array:
    light = nits / _WHITE
    squeezed = np.where(light < _KNEE, light, _KNEE + (1 - _KNEE) * np.tanh((light - _KNEE) / (1 - _KNEE)))
    return np.round(255 * squeezed ** (1 / 2.4)).astype(np.uint8)


_SIGNALS = np.linspace(0, 1, 256)
_CURVES = {_PQ: _levels(_pq_nits(_SIGNALS)), _HLG: _levels(_hlg_nits(_SIGNALS))}
