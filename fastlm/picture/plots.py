"""Matplotlib figures in one style, at a journal's sizes. No window opens, and no global setting changes."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMN, PAGE = 88.0, 180.0  # mm: the widths that journals ask for
DPI = 300
MM_PER_INCH = 25.4
# Okabe and Ito's colours, which people with any colour vision tell apart, and a shape to go with each.
GROUP_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
GROUP_MARKERS = "os^DvPX*"
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # users' labels stay text, dollar signs and all
    "text.usetex": False,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "fastlm",  # the same figure gives the same file
}
PREVIEW_QUALITY = 88  # of a JPEG, at which text shows no fringes
UNDATED: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


@contextmanager
def new_figure(width: float = PAGE, height: float = 70.0, layout: str = "constrained") -> Iterator["Figure"]:
    """A figure of this size in mm. The style holds for what is drawn inside the block."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(STYLE):
        size = (width / MM_PER_INCH, height / MM_PER_INCH)
        yield Figure(size, DPI, facecolor="white", layout=layout)  # type: ignore[arg-type]


def figure_bytes(figure: "Figure", format: str = "png", dpi: int = DPI) -> bytes:
    """The figure as a png, pdf, svg or jpg file."""
    file = io.BytesIO()
    with _drawing():
        figure.savefig(file, format=format, dpi=dpi, metadata=UNDATED.get(format))
    return file.getvalue()


def png_and_preview(figure: "Figure") -> tuple[bytes, bytes]:
    """From one drawing: the file for a paper, and a JPEG of less weight for a page."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    canvas, png, preview = FigureCanvasAgg(figure), io.BytesIO(), io.BytesIO()
    with _drawing():
        pixels, size = canvas.print_to_buffer()
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    image.save(png, "PNG", dpi=(DPI, DPI), compress_level=1)
    image.reduce(2).save(preview, "JPEG", quality=PREVIEW_QUALITY, subsampling=0)
    return png.getvalue(), preview.getvalue()


@contextmanager
def _drawing() -> Iterator[None]:
    import matplotlib

    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the label shows a box there
        yield
