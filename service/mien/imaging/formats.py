"""What a file is. Its first bytes decide, never its name."""

import re

HEAD_BYTES = 512
IMAGE_NAMES = "JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP, GIF or PNM"

# Listed, because some of Pillow's other readers start outside programs.
_IMAGES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WEBP": rb"RIFF....WEBPVP8[\x20LX]",
    "AVIF": rb"....ftypavi[fs]",
    "HEIF": rb"....ftyp(hei[cxms] | hev[cxms] | m[is]f1)",
    "TIFF": rb"II[*+]\0 | MM\0[*+] | MM\*\0 | II\0\*",
    "BMP": rb"BM",
    "GIF": rb"GIF8[79]a",
    "PPM": rb"P[0-6fy]",
}
_IMAGE = re.compile(b"|".join(b"(?P<%b>%b)" % (name.encode(), start) for name, start in _IMAGES.items()), re.X | re.S)
# Listed, because FFmpeg would also play a text, or a playlist that names other files.
_VIDEO = rb"""
    \0...(ftyp|moov|wide|free|skip) | ....mdat  # MP4, MOV, 3GP
    | \x1a\x45\xdf\xa3                          # Matroska, WebM
    | \0{2,3}\x01[^\0]                          # MPEG programmes, bare H.264 and HEVC
    | G.{187}G.{187}G | ....G.{191}G.{191}G     # MPEG transport streams, AVCHD
    | \x30\x26\xb2\x75                          # WMV
    | RIFF....AVI | FLV\x01 | OggS | YUV4MPEG2
"""
_MISTAKES = {
    rb"\Z": "empty",
    _VIDEO: "a video, not an image",
    rb"%PDF": "a PDF, not an image",
    rb"PK\x03\x04": "a ZIP archive or an office document, not an image",
    rb".*<svg": "an SVG drawing, not an image of pixels",
    rb"(?i:.*<(!doctype\s)?html)": "a web page, not an image",
    rb"https?://": "an address, not an image",
    rb"\xff\x0a | ....JXL": "a JPEG XL image, which mien does not read",
    rb"\xff\x4f\xff\x51 | ....jP\x20": "a JPEG 2000 image, which mien does not read",
    rb"8BPS": "a Photoshop document, which mien does not read",
}


def image_format(data: bytes) -> str | None:
    """Pillow's name for the format, if the bytes start like a picture that mien reads."""
    return found.lastgroup if (found := _IMAGE.match(data)) else None


def is_image(data: bytes) -> bool:
    return image_format(data) is not None


def is_video(data: bytes) -> bool:
    return _starts_like(_VIDEO, data) and not is_image(data)


def describe(data: bytes) -> str:
    """What bytes that are not a picture are instead, to complete "This is ..."."""
    return next((kind for pattern, kind in _MISTAKES.items() if _starts_like(pattern, data)), "not an image")


def declared_size(data: bytes) -> tuple[int, int]:
    """A WebP's or AVIF's size, or zeros. Their readers allocate, or give up on a huge one, before they tell it."""
    if data[8:16] == b"WEBPVP8X":
        return 1 + int.from_bytes(data[24:27], "little"), 1 + int.from_bytes(data[27:30], "little")
    if data[8:16] == b"WEBPVP8L":
        bits = int.from_bytes(data[21:25], "little")
        return 1 + (bits & 0x3FFF), 1 + (bits >> 14 & 0x3FFF)
    if data[8:16] == b"WEBPVP8 ":
        return int.from_bytes(data[26:28], "little") & 0x3FFF, int.from_bytes(data[28:30], "little") & 0x3FFF
    if data[4:12] == b"ftypavif" and (box := re.search(rb"\x14ispe\0{4}(.{4})(.{4})", data[:4096], re.DOTALL)):
        return int.from_bytes(box[1]), int.from_bytes(box[2])
    return 0, 0


def _starts_like(pattern: bytes, data: bytes) -> bool:
    return bool(re.match(pattern, data[:HEAD_BYTES], re.VERBOSE | re.DOTALL))
