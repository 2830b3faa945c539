"""The cumulative error plot."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from fastlm_kernels.arrays import Floats

SIZE, LEFT, RIGHT, TOP, BOTTOM = (1000, 620), 80, 740, 30, 550  # pixels
SUPERSAMPLING = 2  # Pillow draws lines without smoothing
AXES = (2, 5, 10, 20, 50)  # mm: the shortest that holds 98% of the errors is taken
LISTED = 22  # curves that the key has room for
GOLDEN_ANGLE = 137.5  # degrees of hue between curves, which keeps neighbours apart for any number


def cumulative_plot(curves: Mapping[str, Floats], overall: Floats) -> Image.Image:
    """The share of errors within each distance: in black over all, and in colour for each curve. NaN is left out."""
    longest = next((axis for axis in AXES if axis >= np.nanpercentile(overall, 98)), AXES[-1])
    image = Image.new("RGB", (SIZE[0] * SUPERSAMPLING, SIZE[1] * SUPERSAMPLING), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(15 * SUPERSAMPLING)

    def line(x: Floats | list[float], y: Floats | list[float], color: str | tuple[int, ...], width: int = 1) -> None:
        pen.line((np.column_stack([x, y]) * SUPERSAMPLING).ravel().tolist(), color, width * SUPERSAMPLING, "curve")

    def text(x: float, y: float, words: str, anchor: str) -> None:
        pen.text((x * SUPERSAMPLING, y * SUPERSAMPLING), " ".join(words.split()), "black", font, anchor)

    for share in np.linspace(0, 1, 11):
        x, y = LEFT + share * (RIGHT - LEFT), BOTTOM + share * (TOP - BOTTOM)
        line([x, x], [TOP, BOTTOM], "gainsboro")
        line([LEFT, RIGHT], [y, y], "gainsboro")
        text(x, BOTTOM + 8, f"{share * longest:g}", "mt")
        text(LEFT - 8, y, f"{share:.0%}", "rm")
    text((LEFT + RIGHT) / 2, BOTTOM + 36, "Share of labels within this error, in mm", "mt")

    steps = np.linspace(0, 1, RIGHT - LEFT + 1)
    for number, (name, errors) in reversed(list(enumerate([("all", overall), *curves.items()]))):
        known = np.sort(errors[np.isfinite(errors)])
        color = ImageColor.getrgb(f"hsl({number * GOLDEN_ANGLE % 360:.0f}, 70%, 45%)" if number else "black")
        shares = np.searchsorted(known, steps * longest, "right") / max(len(known), 1)
        line(LEFT + steps * (RIGHT - LEFT), BOTTOM + shares * (TOP - BOTTOM), color, 1 if number else 3)
        if not number or len(curves) <= LISTED:
            y = TOP + 8 + 23 * number
            line([RIGHT + 20, RIGHT + 50], [y, y], color, 3)
            text(RIGHT + 58, y, name[:22], "lm")
    return image.reduce(SUPERSAMPLING)
