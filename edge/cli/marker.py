"""`cropstand marker`: a page to print, which gives one camera's pictures their scale."""

from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.transforms import Affine2D

from edge.core.errors import UserError
from edge.corn.measuring.markers import CELLS, DICTIONARY

PAGE_MM = np.array([210, 279])  # what A4 and Letter have in common
MM_PER_INCH, DOTS_PER_MM = 25.4, 10
ENDINGS = (".pdf", ".svg", ".png")


def write_marker(out: Path, side_mm: float) -> None:
    if out.suffix.lower() not in ENDINGS:
        raise UserError(f"{out}: must end in {', '.join(ENDINGS)}")
    cell_mm = side_mm / CELLS
    # It is found only within a white margin.
    page_mm = PAGE_MM * max((side_mm + 2 * cell_mm) / PAGE_MM[0], 1)
    figure = Figure(figsize=tuple(page_mm / MM_PER_INCH))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, page_mm[0]), ylim=(page_mm[1], 0))
    axes.set_axis_off()
    corner_mm = (page_mm - side_mm) / 2
    black = np.argwhere(cv2.aruco.generateImageMarker(DICTIONARY, 0, CELLS) == 0)[:, ::-1]
    cells = (Affine2D().translate(*cell).scale(cell_mm).translate(*corner_mm) for cell in black)
    # One shape, since separate squares print with seams.
    shape = Outline.make_compound_path(*map(Outline.unit_rectangle().transformed, cells))
    axes.add_patch(PathPatch(shape, facecolor="black", linewidth=0))
    advice = f"Print at 100%. Measure the black square, and give that: --marker-mm {side_mm:g}"
    figure.text(0.5, 0.06, advice, horizontalalignment="center")
    figure.savefig(out, dpi=DOTS_PER_MM * MM_PER_INCH)
    print(f"Wrote {out}, a page of {page_mm[0]:.0f} by {page_mm[1]:.0f} mm. {advice}")
