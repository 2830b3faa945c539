"""Pictures of scans and results, drawn from range maps, so that they need no OpenGL."""

import io
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fastlm.core.errors import ArgumentError
from fastlm.core.result import Result
from fastlm.core.scan import Scan
from fastlm.geometry.mesh import crop
from fastlm.geometry.transforms import compose, move
from fastlm.geometry.view import View
from fastlm.picture.markers import MARKER_RADIUS, MARKERS, marker_codes, put_markers
from fastlm_kernels.arrays import Bytes, Floats, Ints
from fastlm_kernels.pixel_weights import pixel_weights
from fastlm_kernels.pixels import look_up
from fastlm_kernels.rasterise import rasterise
from fastlm_kernels.shade import shade

# Everything is drawn in a frame whose unit is the pixel. A camera sees one more on each side, which shading needs.
HEIGHT = 400
PANELS = (
    View(-90, 0, (0, 0, 0), (HEIGHT + 2, 282)),  # the subject's right
    View(0, 0, (0, 0, 0), (HEIGHT + 2, 342)),
    View(90, 0, (0, 0, 0), (HEIGHT + 2, 282)),
)
LEFTS = np.cumsum([0] + [view.shape[1] - 2 for view in PANELS]).tolist()  # where each panel starts, and the width
FACE_BOX = np.array([300, 356, 250])  # pixels along x, y and z that a face may fill, which leaves some hair and neck
SHOWN = np.array([[-260.0, -210, -200], [260, 210, 330]])  # further out lies clutter that would only hide the face
MIDLINE = 14  # pixels, some 7 mm: a landmark this near the midline shows from both sides
CAPTION = 22  # pixels: the height of a line of text
TILE = 300  # pixels: the side of each view of a scan that has no result
AXES = {"+z": (0, 0), "+x": (90, 0), "+y": (0, 90), "-z": (180, 0), "-x": (-90, 0), "-y": (0, -90)}  # yaw and pitch
STRAYS = 0.1  # percent of the vertices, at each end of an axis, that may fall outside those views
MOST_SAMPLED = 20_000  # vertices: enough to find a scan's extent, or to show a cloud as dots

LIGHT = np.array([0.0, 0.38, 0.925], np.float32)  # from above and not from a side, so that symmetry looks symmetric
BACKGROUND, SHADOW, CLAY, TEXT = (30, 34, 40), (62, 56, 54), (236, 226, 214), (205, 210, 216)
_TONES = np.vstack([BACKGROUND, np.linspace(SHADOW, CLAY, 255)])
PALETTE = np.pad(_TONES.astype(np.uint8), ((0, 0), (0, 1))).view(np.uint32).ravel()
LIT_SHARE = 0.35  # how much of the shading goes over colours, which hold the light of their own photograph
BEHIND_COLORS = (96, 140, 200)  # a middling blue: no skin or hair has this hue, and both dark and fair stand out
SHEEN = 36  # of 255: light that is added where skin faces the lamp, since shading alone hardly shows on dark skin


def picture(scan: Scan | None, result: Result | None = None, *, color: bool = False) -> Image.Image:
    """The scan from the subject's right, the front and the left, with the result's landmarks.

    With no result, the scan is shown along its own six axes. With no scan, the result's dense points stand in for it.
    `color` adds the texture or the vertex colours, which takes several times as long.
    """
    return _drawn(scan, result, color).convert("RGB")


def as_jpeg(scan: Scan | None, result: Result | None, color: bool, quality: int) -> bytes:
    """The same picture as a file."""
    file = io.BytesIO()
    _drawn(scan, result, color).save(file, "JPEG", quality=quality)
    return file.getvalue()


def _drawn(scan: Scan | None, result: Result | None, color: bool) -> Image.Image:
    if result is None:
        if scan is None:
            raise ArgumentError("a picture needs a scan, a result or both")
        return _all_round(scan, color)
    scan = Scan(result.dense, result.triangles) if scan is None else scan
    framing, pixels = _framing(result), np.empty((HEIGHT + CAPTION, LEFTS[-1], 4), np.uint8)
    _render(scan, framing, SHOWN, PANELS, color, pixels)
    pixels[HEIGHT:] = _caption()
    x, y = marker_places(result, framing).reshape(-1, 2).T
    codes = np.tile(marker_codes(result), len(PANELS))
    put_markers(pixels, x[x >= 0], y[x >= 0], codes[x >= 0])
    return _as_image(pixels)


def _as_image(pixels: Bytes) -> Image.Image:
    """With no copy."""
    return Image.frombuffer("RGBX", pixels.shape[1::-1], pixels, "raw", "RGBX", 0, 1)


def marker_places(result: Result, framing: Floats | None = None) -> Ints:
    """(3, L, 2): each landmark's pixel, from the picture's top left, in each panel. -1 where it is not drawn."""
    points = move(_framing(result) if framing is None else framing, result.landmarks.points)
    sides = np.where(np.abs(points[:, 0]) > MIDLINE, np.sign(points[:, 0]), _named_sides(result.landmarks.names))
    places = np.empty((len(PANELS), len(points), 2), np.int16)
    for number, view in enumerate(PANELS):
        x, y = np.rint(move(view.matrix, points)[:, :2]).T
        drawn = np.isfinite(x) & (sides * view.yaw >= 0)
        places[number] = np.where(drawn, [LEFTS[number] + x - 1, HEIGHT - y], -1).T
    return places


@lru_cache(maxsize=1)
def _named_sides(names: tuple[str, ...]) -> Ints:
    return np.array([name.endswith("_l") - name.endswith("_r") for name in names])


def picture_of(scan: Scan) -> Image.Image:
    """A surface that lies in the face frame, such as a mean face, in its colours and with no landmarks."""
    pixels = np.empty((HEIGHT, LEFTS[-1], 4), np.uint8)
    _render(scan, _fitted(scan.vertices, FACE_BOX), SHOWN, PANELS, True, pixels, skin=False)
    return _as_image(pixels).convert("RGB")


def as_png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def _framing(result: Result) -> Floats:
    """From the scan's frame to pixels about the middle of the face, so that an infant's face fills the picture too."""
    points = np.concatenate([result.landmarks.points, result.dense[:: max(len(result.dense) // 400, 1)]])
    return _fitted(move(result.pose, points), FACE_BOX) @ result.pose


def _fitted(points: Floats, box: Ints | float, strays: float = 0.0) -> Floats:
    """The scaling and shift that centre the finite points in a box of this size."""
    axes = points[np.isfinite(points).all(axis=1)].T.copy()
    if not axes.size:
        return np.eye(4)
    low, high = np.percentile(axes, [strays, 100 - strays], axis=1) if strays else (axes.min(axis=1), axes.max(axis=1))
    scale = 1 / (np.max((high - low) / box) or 1.0)
    return compose(scale * np.eye(3), -scale * (low + high) / 2)


def _all_round(scan: Scan, color: bool) -> Image.Image:
    framing = _fitted(_sampled(scan), 0.88 * TILE, STRAYS)
    views = tuple(View(yaw, pitch, (0, 0, 0), (TILE + 2, TILE + 2)) for yaw, pitch in AXES.values())
    box = np.outer([-TILE, TILE], np.ones(3))
    pixels = np.empty((TILE, len(AXES) * TILE, 4), np.uint8)
    _render(scan, framing, box, views, color, pixels)
    image = Image.new("RGB", (3 * TILE, 2 * TILE + CAPTION), BACKGROUND)
    image.paste(_as_image(np.vstack(np.hsplit(pixels, 2))))
    for number, axis in enumerate(AXES):
        left, top = number % 3 * TILE, number // 3 * TILE
        write(image, (left + 8, top + CAPTION // 2), f"from {axis}")
    faces = "no" if scan.triangles is None else f"{len(scan.triangles):,}"
    caption = f"{len(scan.vertices):,} vertices, {faces} triangles. Each view is {TILE / framing[0, 0]:.3g} units wide."
    write(image, (8, 2 * TILE + CAPTION // 2), caption)
    return image


def _sampled(scan: Scan) -> Floats:
    return scan.vertices[:: len(scan.vertices) // MOST_SAMPLED + 1]


def _render(
    scan: Scan, framing: Floats, box: Floats, views: tuple[View, ...], color: bool, pixels: Bytes, skin: bool = True
) -> None:
    """Fill pixels (H, W, 4) with the views, side by side from the top left.

    Colours that are not `skin` are those of a scale, and get neither its sheen nor its background.
    """
    if scan.triangles is None:
        from fastlm.geometry.cloud import cloud_triangles

        scan = Scan(scan.vertices, cloud_triangles(scan.vertices), scan.colors)
    triangles = np.empty((0, 3), np.int32) if scan.triangles is None else scan.triangles
    mesh, sources = crop(scan.vertices, triangles, framing, box)
    color &= scan.colors is not None or scan.texture is not None
    # One pass draws them all. A narrower view leaves the last columns of its map unused.
    depths = np.full((len(views), *np.max([view.shape for view in views], axis=0)), np.nan, np.float32)
    owners = np.full(depths.shape if color else (1, 0, 0), -1, np.int32)
    rasterise(mesh.vertices, mesh.triangles, np.array([view.matrix for view in views], np.float32), depths, owners)
    left = 0
    for number, view in enumerate(views):
        tones = np.empty((view.shape[0] - 2, view.shape[1] - 2), np.uint8)
        shade(depths[number], LIGHT, tones)
        look_up(tones, PALETTE, pixels.view(np.uint32).reshape(pixels.shape[:2]), left)
        panel = pixels[: len(tones), left : left + tones.shape[1], :3]
        if not len(sources):
            panel[:] = np.asarray(_dots(_sampled(scan), framing, view))
        elif color:
            owner = owners[number, 1 : len(tones) + 1, 1 : tones.shape[1] + 1].copy()  # without the margin
            weights = pixel_weights(move(view.matrix, mesh.vertices) - 1, mesh.triangles, owner)
            _color(panel[::-1], tones[::-1], scan.color_at(sources[owner[owner >= 0]], weights), skin)
        left += tones.shape[1]


def _color(panel: Bytes, tones: Bytes, colors: Floats, skin: bool) -> None:
    """Put colours (n, 3) on the pixels of a clay panel that show the surface. It stays clay where they are NaN."""
    covered = tones > 0
    lit = tones[covered][:, None] / np.float32(255)
    colors *= 1 - LIT_SHARE + LIT_SHARE * lit
    colors += skin * SHEEN * lit**4 * (1 - colors.max(axis=1, keepdims=True) / 255) ** 2
    painted = np.where(np.isnan(colors), panel[covered], np.clip(colors, 0, 255))
    panel[:] = BEHIND_COLORS if skin else BACKGROUND
    panel[covered] = painted


def _dots(vertices: Floats, framing: Floats, view: View) -> Image.Image:
    """Points that make no surface."""
    image = Image.new("RGB", (view.shape[1] - 2, view.shape[0] - 2), BACKGROUND)
    with np.errstate(invalid="ignore", over="ignore"):
        places = move(view.matrix @ framing, vertices)[:, :2] * [1, -1] + [-1, image.height]
    pen = ImageDraw.Draw(image)
    for x, y in np.unique(np.rint(places[(np.abs(places) < image.size).all(axis=1)]), axis=0).tolist():
        pen.rectangle((x - 1, y - 1, x + 1, y + 1), CLAY)
    return image


@cache
def _caption() -> Bytes:
    """(CAPTION, W, 4): the key under a picture."""
    image, middle = Image.new("RGB", (LEFTS[-1], CAPTION), BACKGROUND), CAPTION // 2
    write(image, (8, middle), "subject's right")
    write(image, (LEFTS[-1] - 8, middle), "subject's left", "rm")
    codes = np.arange(len(MARKERS))
    lefts = LEFTS[1] + 15 + 82 * codes
    for left, kind in zip(lefts.tolist(), MARKERS, strict=True):
        write(image, (left + 15, middle), kind)
    pixels = np.array(image.convert("RGBX"))
    put_markers(pixels, lefts + MARKER_RADIUS, np.full(len(codes), middle), codes)
    return pixels


def write(image: Image.Image, place: tuple[int, int], text: str, anchor: str = "lm") -> None:
    """Put a line of text on a picture. The anchor is Pillow's."""
    ImageDraw.Draw(image).text(place, text, TEXT, _font(), anchor)


@cache
def _font() -> ImageFont.ImageFont | ImageFont.FreeTypeFont:
    return ImageFont.load_default(13)
