import struct
import zipfile
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien import MienError
from mien.landmarks import landmark_error
from PIL import Image
from support import SHARED, encode, needs_shared, portrait

# How a camera would have stored the picture, for each orientation tag.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def turned(pixels, tag, format):
    exif = Image.Exif()
    exif[274] = tag
    return encode(Image.fromarray(pixels).transpose(STORED[tag]), format, exif=exif)


def assert_same_face(result, face):
    (found,) = result.faces
    assert landmark_error(found.landmarks, face.landmarks) < 2.5
    for name in "gender", "expression", "pose":
        assert getattr(found, name).label == getattr(face, name).label


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
@pytest.mark.parametrize("tag", STORED)
def test_every_orientation_is_read_upright(analyzer, face, tag, format):
    result = analyzer.analyze(turned(portrait(), tag, format))
    assert result.image == (320, 288)
    assert_same_face(result, face)


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        *[("JPEG", mode) for mode in ("L", "CMYK")],
        *[("PNG", mode) for mode in ("L", "LA", "P", "RGBA")],
        *[("TIFF", mode) for mode in ("CMYK", "F", "I", "LAB")],
        *[(format, "RGB") for format in ("GIF", "BMP", "PPM")],
    ],
)
def test_every_colour_mode_gives_the_same_face(analyzer, face, format, mode):
    assert_same_face(analyzer.analyze(encode(Image.fromarray(portrait()).convert(mode), format)), face)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
@pytest.mark.parametrize("gain", [257, 16])
def test_deep_pictures_are_not_clipped(analyzer, face, format, gain):
    deep = cv2.cvtColor(portrait(), cv2.COLOR_RGB2GRAY).astype(np.uint16) * gain
    assert_same_face(analyzer.analyze(encode(deep, format)), face)


def test_what_is_transparent_is_not_analysed(analyzer):
    hidden = np.dstack([portrait(), np.zeros(portrait().shape[:2], np.uint8)])
    assert analyzer.analyze(encode(hidden, "PNG")).faces == analyzer.analyze(hidden).faces == []


def test_what_a_phone_appends_is_ignored(analyzer, face):
    assert_same_face(analyzer.analyze(encode(portrait()) + b"\0\0\0\x18ftypmp42" + bytes(5000)), face)


@pytest.mark.parametrize("tag", [3, 6])
def test_a_large_jpeg_keeps_its_own_coordinates(analyzer, face, tag):
    large = cv2.resize(portrait(), (320 * 9, 288 * 9), interpolation=cv2.INTER_CUBIC)
    result = analyzer.analyze(turned(large, tag, "JPEG"), min_face=600)
    assert result.image == (320 * 9, 288 * 9)
    assert landmark_error((result.faces[0].landmarks + 0.5) / 9 - 0.5, face.landmarks) < 2.5


def declaring(width, height):
    png, header = encode(portrait(), "PNG"), b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


BAD = {
    "empty": (b"", "not_an_image"),
    "page": (b"<html></html>", "not_an_image"),
    "text for a path": ("photo.jpg", "not_an_image"),
    "float array": (np.zeros((9, 9, 3)), "not_an_image"),
    "empty array": (np.zeros((0, 9, 3), np.uint8), "not_an_image"),
    "cut in the header": (encode(portrait())[:100], "damaged_image"),
    **{f"cut {format}": (encode(portrait(), format)[:4000], "damaged_image") for format in ("JPEG", "PNG", "WEBP")},
    "huge": (declaring(40_000, 40_000), "too_large"),
    "just too large": (declaring(11_000, 11_000), "too_large"),
    "too long": (declaring(40_000, 1), "too_large"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_names_its_cause(analyzer, name):
    with pytest.raises(MienError) as refusal:
        analyzer.analyze(BAD[name][0])
    assert refusal.value.code == BAD[name][1]


@given(
    st.sampled_from(["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"]),
    st.integers(0, 400),
    st.binary(min_size=1, max_size=4),
)
def test_a_corrupted_file_is_read_or_refused(analyzer, format, place, noise):
    data = bytearray(encode(portrait()[::8, ::8], format))
    data[place : place + len(noise)] = noise
    (outcome,) = analyzer.analyze_batch([bytes(data)])
    assert outcome.status in (413, 415, 422) if isinstance(outcome, MienError) else outcome.image.width > 0


@needs_shared
def test_the_shared_forms_of_one_portrait_agree(analyzer):
    folder = SHARED / "inputs/same-face"
    (plain,) = analyzer.analyze(folder / "plain.jpg").faces
    for path in folder.iterdir():
        assert_same_face(analyzer.analyze(path), plain)


@needs_shared
def test_the_png_suite_decodes_and_the_refused_files_do_not(analyzer):
    with zipfile.ZipFile(SHARED / "inputs/pngsuite.zip") as suite:
        sizes = [analyzer.analyze(suite.read(name)).image for name in suite.namelist() if name.endswith(".png")]
    assert len(sizes) > 100
    refusals = analyzer.analyze_batch(sorted((SHARED / "inputs/refused").iterdir()))
    assert [refusal.status for refusal in refusals] == [413, 422, 415, 415, 415]
