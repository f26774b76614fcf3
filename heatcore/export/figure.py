"""The comparison figure: image, surface and air, before and after, and the change."""

import io
import textwrap
from itertools import product

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from heatcore.export.colours import PALETTES, scales
from heatcore.io.grid import Array
from heatcore.io.units import Unit
from heatcore.scene.library import label_of
from heatcore.whatif.simulation import Result
from heatcore.whatif.summary import basis, change_words, hectares, sentence

MARGIN_M = 1500.0
MOST_LISTED = 6
INCHES = (12.0, 13.0)
_HALO = [withStroke(linewidth=2.5, foreground="black")]


def comparison_png(result: Result, unit: Unit = Unit.CELSIUS) -> bytes:
    figure = Figure(figsize=INCHES)
    layout = {"left": 0.045, "right": 0.94, "top": 0.868, "bottom": 0.105}
    axes = figure.subplots(3, 3, gridspec_kw=layout | {"wspace": 0.2, "hspace": 0.12})
    view, valid = _view(result), result.tile.ground.valid
    colour = scales(result.surface, result.air, valid, unit)

    for row, picture in enumerate((result.rgb_before, result.rgb_after)):
        pixels = np.dstack([*picture.values, result.scene.valid * np.uint8(255)])
        _show(axes[row, 0], pixels, view, 1 / result.scene.model_factor)
        axes[row, 0].set_ylabel(("Before", "After")[row], fontsize=14, fontweight="bold")
    axes[0, 0].set_title("Satellite image", fontsize=13)
    for column, (name, field) in enumerate((("surface", result.surface), ("air", result.air)), 1):
        axes[0, column].set_title(f"{name.capitalize()} temperature ({unit})", fontsize=13)
        axes[2, column].set_title(f"Change in {name} ({unit})", fontsize=13)
        layers = (unit.from_celsius(field.before_c), unit.from_celsius(field.after_c))
        for row, values in enumerate((*layers, field.change_k * unit.per_kelvin)):
            scale = colour[name if row < 2 else f"{name}_change"]
            style = {"cmap": PALETTES[scale.palette], "vmin": scale.low, "vmax": scale.high}
            panel = axes[row, column]
            _show(panel, np.where(valid, values, np.nan), view, 1, **style)
            figure.colorbar(panel.images[0], cax=panel.inset_axes((1.02, 0, 0.035, 1)))
    for row, column in product(range(3), repeat=2):
        if (row, column) != (2, 0):
            _outline(axes[row, column], result, "#444" if row == 2 else "white", row == column == 0)
    _scale_bar(axes[0, 0], view, result.tile.ground.grid.cell_m)
    _figures(axes[2, 0], result, unit)

    title = textwrap.shorten(f"Heat plan: {label_of(result.scene.name)}", 70)
    figure.text(0.045, 0.975, title, fontsize=19, fontweight="bold", va="top", parse_math=False)
    figure.text(0.045, 0.945, textwrap.fill(sentence(result, unit), 115), fontsize=13, va="top")
    credit = [f"Image: {result.scene.credit}."] if result.scene.credit else []
    small_print = " ".join([*basis(result, unit), *credit, "Made with Heatcore."])
    figure.text(
        0.045, 0.09, textwrap.fill(small_print, 160), fontsize=9.5, va="top", parse_math=False
    )
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=150, pil_kwargs={"compress_level": 3})
    return file.getvalue()


def _view(result: Result) -> tuple[float, float, float, float]:
    """Left, top, right and bottom, in model cells: a square round the plan, kept on the tile."""
    grid = result.tile.ground.grid
    size = np.array(grid.shape[::-1], float)
    drawn = shapely.GeometryCollection([item.visible for item in result.placed])
    if drawn.is_empty:
        return 0, 0, size[0], size[1]
    low, high = np.reshape(drawn.bounds, (2, 2))
    side = np.minimum((high - low).max() + 2 * MARGIN_M / grid.cell_m, size)
    left, top = np.clip((low + high - side) / 2, 0, size - side)
    return left, top, left + side[0], top + side[1]


def _show(
    panel: Axes, pixels: Array, view: tuple[float, ...], step: float, **style: object
) -> None:
    left, top = (int(edge / step) for edge in view[:2])
    part = pixels[top : int(view[3] / step) + 1, left : int(view[2] / step) + 1]
    extent = (left * step, (left + part.shape[1]) * step, (top + part.shape[0]) * step, top * step)
    panel.imshow(part, extent=extent, **style)  # type: ignore[arg-type]
    panel.set(xlim=view[0::2], ylim=view[3::-2], xticks=[], yticks=[])


def _outline(panel: Axes, result: Result, colour: str, numbered: bool) -> None:
    rings = shapely.get_rings(shapely.get_parts([item.visible for item in result.placed]))
    if len(rings):
        gap = [[np.nan, np.nan]]
        line = np.concatenate([part for ring in rings for part in (ring.coords, gap)])
        panel.plot(*line.T, color=colour, linewidth=0.8)
    for number, item in enumerate(result.placed[:MOST_LISTED] if numbered else [], 1):
        if not item.visible.is_empty:
            x, y = item.visible.representative_point().coords[0]
            style = {"color": "white", "fontweight": "bold", "path_effects": _HALO}
            panel.text(x, y, str(number), ha="center", va="center", **style)  # type: ignore[arg-type]


def _scale_bar(panel: Axes, view: tuple[float, ...], cell_m: float) -> None:
    width = view[2] - view[0]
    length_m = max(m for m in (50, 200, 500, 1000, 2000, 5000, 20_000) if m < width * cell_m / 3)
    x, y = view[0] + 0.05 * width, view[3] - 0.05 * width
    panel.plot([x, x + length_m / cell_m], [y, y], color="white", linewidth=3)
    label = f"{length_m} m" if length_m < 1000 else f"{length_m // 1000} km"
    panel.text(x, y - 0.025 * width, label, color="white", path_effects=_HALO)


def _figures(panel: Axes, result: Result, unit: Unit) -> None:
    panel.axis("off")
    panel.set_title("Change inside each shape (80% range)", fontsize=11, loc="left")
    for index, effect in enumerate(result.effects[:MOST_LISTED]):
        name = effect.name if len(effect.name) < 25 else f"{effect.name[:23]}…"
        rough = ", rough" if effect.below_thermal_resolution else ""
        heading = f"{index + 1}. {name}, {hectares(effect.area_ha)}{rough}"
        lines = "No result"
        if effect.surface_inside:
            lines = "Surface {} ({})\nAir {} ({})".format(
                *change_words(effect.surface_inside, unit),
                *change_words(effect.air_inside, unit, 2),
            )
        top = 0.98 - index * 0.165
        panel.text(0, top, heading, va="top", fontsize=10, fontweight="bold", parse_math=False)
        panel.text(0.05, top - 0.05, lines, va="top", fontsize=9.5)
    if (more := len(result.effects) - MOST_LISTED) > 0:
        panel.text(0, -0.02, f"{more} more in summary.json", va="top", fontsize=9.5)
