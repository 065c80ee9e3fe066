import json
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from mien import MienError
from mien.imaging import decode
from PIL import Image
from support import encode, on_linux, portrait

# Leaves 60 MB beyond what the imports took, and then opens each file.
CAPPED = """
import json, pathlib, resource, sys
from mien import MienError
from mien.imaging.decode import load_picture
taken = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (taken + 60_000_000,) * 2)
for name in sys.argv[1:]:
    try:
        print(json.dumps(load_picture(pathlib.Path(name)).width))
    except MienError as error:
        print(json.dumps(error.to_dict()))
"""


def declaring(format, side):
    """A small file whose header says that it is `side` pixels square."""
    data = bytearray(encode(portrait(), format))
    if format == "PPM":
        return data.replace(b"320 288", b"%d %d" % (side, side), 1)
    if format == "TIFF":
        for tag in 256, 257:
            struct.pack_into("<I", data, data.index(struct.pack("<HHI", tag, 4, 1)) + 8, side)
        return data
    mark, offset, layout = {
        "JPEG": (b"\xff\xc0", 5, ">HH"),
        "PNG": (b"IHDR", 4, ">II"),
        "WEBP": (b"\x9d\x01\x2a", 3, "<HH"),
        "AVIF": (b"ispe", 8, ">II"),
        "BMP": (b"BM", 18, "<II"),
        "GIF": (b"GIF", 6, "<HH"),
    }[format]
    struct.pack_into(layout, data, data.index(mark) + offset, side, side)
    if format == "PNG":
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    return data


def under_a_cap(folder, files, **variables):
    for index, data in enumerate(files):
        (folder / str(index)).write_bytes(data)
    command = [sys.executable, "-c", CAPPED, *sorted(folder.iterdir())]
    run = subprocess.run(command, capture_output=True, check=True, env=os.environ | variables)
    return [json.loads(line) for line in run.stdout.splitlines()]


@on_linux
def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    formats = "JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM"
    refusals = under_a_cap(tmp_path, [declaring(format, 12_000) for format in formats])
    assert [(each["status"], "12000×12000" in each["detail"]) for each in refusals] == [(413, True)] * len(formats)


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"icc_profile": b"any"}, {"format": "AVIF"}], ids=str)
def test_each_kind_of_header_is_read_to_the_pixel(monkeypatch, options):
    data = encode(portrait()[:30, :50], **{"format": "WEBP"} | options)
    monkeypatch.setattr(decode, "MAX_PIXELS", 1500)
    assert decode.load_picture(data).width == 50
    monkeypatch.setattr(decode, "MAX_PIXELS", 1499)
    with pytest.raises(MienError, match="50×30"):
        decode.load_picture(data[:-10])


@on_linux
def test_what_does_not_fit_in_memory_costs_nothing_else(tmp_path):
    with (tmp_path / "disk.iso").open("wb") as sparse:
        sparse.truncate(200_000_000)
    refusal, width, other = under_a_cap(tmp_path, [declaring("PNG", 10_000), encode(portrait())])
    assert (refusal["status"], width, other["status"]) == (413, 320, 415)
    assert "memory" in refusal["detail"]


@on_linux
@pytest.mark.parametrize("format", ["WEBP", "AVIF", "TIFF"])
def test_a_sound_picture_that_does_not_fit_in_memory_is_not_called_damaged(tmp_path, format):
    options = {"method": 0, "speed": 10} | ({"compression": "tiff_lzw"} if format == "TIFF" else {})
    (refusal,) = under_a_cap(tmp_path, [encode(Image.new("RGB", (5000, 4000)), format, **options)])
    assert (refusal["status"], "memory" in refusal["detail"]) == (413, True)


@pytest.mark.parametrize("options", [{}, {"lossless": True}], ids=str)
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_large_webp_is_read_like_a_small_one(monkeypatch, mode, options):
    picture, exif = Image.fromarray(portrait()).convert(mode), Image.Exif()
    picture.paste((9, 9, 9, 0)[: len(mode)], (0, 0, 99, 99))
    exif[274] = 6
    data = encode(picture, "WEBP", exif=exif, **options)
    usual = decode.load_picture(data).pixels, decode.load_rgb(data)
    monkeypatch.setattr("mien.imaging.readers.LARGE_PIXELS", 0)
    for pixels, expected in zip((decode.load_picture(data).pixels, decode.load_rgb(data)), usual, strict=True):
        assert np.abs(pixels.astype(int) - expected).mean() < 2


@on_linux
def test_the_environment_sets_the_limit(tmp_path):
    width, refusal = under_a_cap(tmp_path, [encode(portrait()[:100]), encode(portrait())], MIEN_MAX_PIXELS="32000")
    assert width == 320
    assert "32,000 pixels" in refusal["detail"]


def test_a_program_sets_the_limit_for_files_and_arrays_alike():
    usual = decode.MAX_PIXELS
    try:
        decode.limit_pixels(100)
        for source in np.zeros((10, 11), np.uint8), encode(portrait()), encode(portrait(), "PNG"):
            with pytest.raises(MienError, match="limit is 100 pixels"):
                decode.load_picture(source)
        assert decode.load_picture(np.zeros((10, 10), np.uint8)).width == 10
        with pytest.raises(MienError, match="integer"):
            decode.limit_pixels("many")
    finally:
        decode.limit_pixels(usual)
