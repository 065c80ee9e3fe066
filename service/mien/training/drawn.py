"""Pictures of what fills a screen and is nobody: emoji, avatars, slides and text."""

import io
import string
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain

from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from mien.errors import MissingData
from mien.training.augmentation import pick

# Unicode's smileys, people, animals' heads, moons and suns.
_RANGES = [(0x1F600, 0x1F650), (0x1F910, 0x1F930), (0x1F970, 0x1F97B), (0x1F9D0, 0x1F9E0), (0x1F466, 0x1F488)]
_RANGES += [(0x1F42D, 0x1F43D), (0x1F31A, 0x1F31F), (0x1F934, 0x1F937)]
EMOJI = [chr(code) for code in chain.from_iterable(range(*each) for each in _RANGES)]

_SIZE, _ICON = (400, 300), 136
_EMOJI_POINTS = 109  # the only size that the font has

Colour = tuple[int, ...]


def draw_screen(rng: Generator, emoji: Sequence[str]) -> bytes:
    """A slide or a chat with one to four icons, as a JPEG."""
    screen = Image.new("RGB", _SIZE, pick(rng, [(255, 255, 255), (30, 30, 35), _colour(rng)]))
    for _ in range(rng.integers(5)):
        pick(rng, [_text, _text, _chart])(rng, ImageDraw.Draw(screen))
    for _ in range(count := rng.integers(1, 5)):
        kinds: list[Callable[[Generator], Image.Image]] = [lambda rng: _emoji(pick(rng, emoji))] * 5
        icon, side = pick(rng, [*kinds, _smiley, _smiley, _avatar])(rng), int(rng.uniform(30, 60 + 220 / count))
        icon = icon.resize((side, side), Image.Resampling.LANCZOS).rotate(rng.normal(0, 4), Image.Resampling.BICUBIC)
        screen.paste(icon, tuple(int(rng.integers(length - side)) for length in _SIZE), icon)  # type: ignore[arg-type]
    screen.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(60, 96)))
    return file.getvalue()


@cache
def _emoji(character: str) -> Image.Image:
    try:
        font = ImageFont.truetype("NotoColorEmoji.ttf", _EMOJI_POINTS)
    except OSError:
        raise MissingData("Drawing emoji needs the font Noto Color Emoji: Debian's fonts-noto-color-emoji.") from None
    icon = Image.new("RGBA", (_ICON, _ICON))
    ImageDraw.Draw(icon).text((0, 4), character, font=font, embedded_color=True)
    return icon


def _smiley(rng: Generator) -> Image.Image:
    """In no font's style."""
    icon, ink = Image.new("RGBA", (_ICON, _ICON)), _colour(rng, 90)
    pen, middle, line = ImageDraw.Draw(icon), _ICON / 2, int(rng.integers(2, 8))
    pen.circle((middle, middle), 62, pick(rng, [(255, 205, 60), _colour(rng)]), ink, pick(rng, [0, line]))
    apart, high, wide, tall = rng.uniform((16, 44, 4, 5), (28, 62, 11, 14))
    whites, brows = rng.random(2) < 0.4
    for x in middle - apart, middle + apart:
        pen.ellipse((x - wide, high - tall, x + wide, high + tall), "white" if whites else ink)
        pen.circle((x, high), 4, ink)
        if brows:
            pen.arc((x - 14, high - 24, x + 14, high), 220, 320, ink, line)
    half, top, depth = rng.uniform((12, 62, 12), (38, 88, 44))
    mouth = middle - half, top, middle + half, top + depth
    strokes: list[Callable[..., None]] = [pen.arc, pen.chord]
    pick(rng, strokes)(mouth, *pick(rng, [(10, 170), (10, 170), (200, 340)]), ink, width=line)
    return icon


def _avatar(rng: Generator) -> Image.Image:
    """What a call shows for a camera that is off: initials, or a head and shoulders."""
    icon, ink = Image.new("RGBA", (_ICON, _ICON)), _colour(rng)
    pen, middle = ImageDraw.Draw(icon), _ICON / 2
    pen.circle((middle, middle), 66, _colour(rng))
    if rng.random() < 0.5:
        pen.text((middle, middle), _word(rng)[:2].upper(), ink, ImageFont.load_default(60), "mm")
    else:
        pen.circle((middle, 50), rng.uniform(20, 30), ink)
        pen.ellipse((24, 84, 112, 150), ink)
    return icon


def _text(rng: Generator, pen: ImageDraw.ImageDraw) -> None:
    lines = (pick(rng, ["", "• ", ":-) "]) + " ".join(_word(rng) for _ in range(5)) for _ in range(rng.integers(1, 7)))
    font = ImageFont.load_default(9 * 8 ** rng.random())
    pen.text(tuple(rng.uniform(0, 200, 2)), "\n".join(lines), _colour(rng), font, stroke_width=int(rng.integers(2)))


def _chart(rng: Generator, pen: ImageDraw.ImageDraw) -> None:
    x, y, side = rng.uniform((0, 0, 50), (300, 200, 180))
    is_pie = rng.random() < 0.4
    for step, share in enumerate(rng.random(6)):
        if is_pie:
            pen.pieslice((x, y, x + side, y + side), 60 * (step - share), 60 * (step + 1), _colour(rng))
        else:
            pen.rectangle((x + side * step / 6, y + side * share, x + side * (step + 0.7) / 6, y + side), _colour(rng))


def _word(rng: Generator) -> str:
    return "".join(rng.choice(list(string.ascii_lowercase + "00oo8@"), rng.integers(2, 9)))


def _colour(rng: Generator, brightest: int = 255) -> Colour:
    return tuple(rng.integers(brightest + 1, size=3).tolist())
