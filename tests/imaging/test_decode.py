import struct
import zipfile
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mien import MienError
from mien.imaging.decode import load_picture, load_rgb
from mien.landmarks import landmark_error
from PIL import Image, PngImagePlugin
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


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_laid_over_white(mode):
    image = Image.fromarray(np.array([[[0, 0, 0, 0], [0, 0, 0, 102], [0, 0, 0, 255]]], np.uint8))
    png = encode(image.quantize() if mode == "P" else image.convert(mode), "PNG")
    assert load_picture(png).pixels.tolist() == load_rgb(png)[..., 1].tolist() == [[255, 153, 0]]


def segment(marker, payload):
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


JPEG, OTHER = encode(portrait()), encode(portrait()[::-4, ::4])
HARMLESS = {
    "a motion photo's video": JPEG + b"\0\0\0\x18ftypmp42" + np.random.default_rng(0).bytes(50_000),
    "Samsung's trailer": JPEG + b"\0\0\x01\x0a\x0e\0\0\0Image_UTC_Data1700000000000SEFH\x6b\0\0\0SEFT",
    "a gain map with its own tags": JPEG + turned(portrait()[::4, ::4], 6, "JPEG"),
    "a depth map, listed as a second picture": encode(
        portrait(), "MPO", quality=95, save_all=True, append_images=[Image.new("RGB", (80, 72))]
    ),
    "padding": JPEG + bytes(4096),
    "a thumbnail": JPEG[:2] + segment(0xED, OTHER) + JPEG[2:],
    "a webcam's stray bytes": JPEG[:-2] + bytes(20) + JPEG[-2:],
    "broken tags": encode(portrait(), exif=b"Exif\0\0nonsense"),
    "a broken colour profile": encode(portrait(), icc_profile=b"nonsense"),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_cameras_add_to_a_jpeg_changes_no_pixel(name):
    assert np.array_equal(load_picture(HARMLESS[name]).pixels, load_picture(JPEG).pixels)
    assert np.array_equal(load_rgb(HARMLESS[name]), load_rgb(JPEG))


@pytest.mark.parametrize("options", [{"progressive": True}, {"keep_rgb": True}, {"subsampling": 1}, {"subsampling": 0}])
def test_every_kind_of_jpeg_keeps_its_colours(options):
    jpeg = encode(portrait(), **options)
    assert np.abs(load_rgb(jpeg) - portrait().astype(int)).mean() < 3
    assert np.abs(load_picture(jpeg).pixels - load_picture(portrait()).pixels.astype(int)).mean() < 2


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_a_broken_tag_spoils_neither_the_picture_nor_its_orientation(format):
    turn, resolution_as_text = struct.pack("<HHII", 274, 3, 1, 6), struct.pack("<HHII", 282, 2, 2, 65)
    tags = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + turn + resolution_as_text + bytes(4)
    assert load_rgb(encode(portrait(), format, exif=tags)).shape == (320, 288, 3)
    assert load_rgb(encode(portrait(), format, exif=b"Exif\0\0nonsense")).shape == (288, 320, 3)


def test_a_png_may_carry_megabytes_of_an_editors_notes():
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", "history " * 400_000, zip=True)
    assert np.array_equal(load_rgb(encode(portrait(), "PNG", pnginfo=notes)), portrait())


@given(st.integers(160, 200), st.integers(160, 200), st.sampled_from([*STORED]), st.floats(1, 12), st.booleans())
def test_a_reduced_jpeg_shows_things_where_they_are(width, height, tag, spare, cmyk):
    rows, columns = np.indices((height, width))
    blob = (250 * np.exp(-((columns - 70) ** 2 + (rows - 90) ** 2) / 400)).astype(np.uint8)
    exif = Image.Exif()
    exif[274] = tag
    stored = Image.fromarray(blob).transpose(STORED[tag]).convert("CMYK" if cmyk else "RGB")
    picture = load_picture(encode(stored, exif=exif), lambda width, height: spare)
    pixels, shrink = picture.level(1)
    assert (picture.width, picture.height) == (width, height)
    assert spare / 2 < shrink <= spare
    centre = (np.indices(pixels.shape)[::-1] * pixels).sum((1, 2)) / pixels.sum()
    assert (centre + 0.5) * shrink - 0.5 == pytest.approx([70, 90], abs=shrink / 2 + 0.1)


@pytest.mark.parametrize("tag", [3, 6])
def test_a_large_jpeg_keeps_its_own_coordinates(analyzer, face, tag):
    large = cv2.resize(portrait(), (320 * 9, 288 * 9), interpolation=cv2.INTER_CUBIC)
    result = analyzer.analyze(turned(large, tag, "JPEG"), min_face=600)
    assert result.image == (320 * 9, 288 * 9)
    assert landmark_error((result.faces[0].landmarks + 0.5) / 9 - 0.5, face.landmarks) < 2.5


def declaring(width, height):
    png, header = encode(portrait(), "PNG"), b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


FORMATS = "JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM"
BAD = {
    "empty": (b"", "not_an_image"),
    "page": (b"<html></html>", "not_an_image"),
    "text for a path": ("photo.jpg", "not_an_image"),
    "float array": (np.zeros((9, 9, 3)), "not_an_image"),
    "empty array": (np.zeros((0, 9, 3), np.uint8), "not_an_image"),
    "cut in the header": (encode(portrait())[:100], "damaged_image"),
    **{f"cut {format}": (encode(portrait(), format)[:4000], "damaged_image") for format in FORMATS},
    "cut, and closed by a repair tool": (JPEG[:9000] + JPEG[-2:], "damaged_image"),
    "a download that never filled its file": (JPEG[:9000].ljust(len(JPEG), b"\0"), "damaged_image"),
    "a lost packet": (JPEG[:9000] + JPEG[12000:], "damaged_image"),
    "huge": (declaring(40_000, 40_000), "too_large"),
    "just too large": (declaring(11_000, 11_000), "too_large"),
    "too long": (declaring(40_000, 1), "too_large"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_names_its_cause(analyzer, name):
    with pytest.raises(MienError) as refusal:
        analyzer.analyze(BAD[name][0])
    assert refusal.value.code == BAD[name][1]


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b"", "empty"),
        (b"%PDF-1.7", "a PDF"),
        (b"\xef\xbb\xbf\n<!DOCTYPE html>", "a web page"),
        (b'<?xml version="1.0"?>\n<svg>', "an SVG"),
        (b"\0\0\0\x14ftypqt  \0\0\0\0qt  ", "a video"),
        (b"\0\0\0\x0cJXL \r\n\x87\n", "a JPEG XL"),
        (b"The free lunch", "not an image"),
    ],
)
def test_a_file_of_another_kind_is_called_by_its_name(data, kind):
    with pytest.raises(MienError, match=f"This is {kind}"):
        load_picture(data)


@pytest.mark.filterwarnings("ignore:::PIL")
@given(
    st.sampled_from(FORMATS),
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
