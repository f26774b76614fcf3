"""The colour scales that the page, the figure and the web map share."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from cmcrameri import cm
from matplotlib import colormaps
from matplotlib.colors import Colormap

from heatcore.io.grid import Array
from heatcore.io.units import Unit

if TYPE_CHECKING:
    from heatcore.whatif.simulation import Field

KIND_COLOURS = {"lake": "#38bdf8", "park": "#4ade80", "buildings": "#fbbf24"}
# All three are perceptually uniform; vik is white at its middle.
PALETTES: dict[str, Colormap] = {
    "surface": colormaps["inferno"],
    "air": colormaps["plasma"],
    "change": cm.vik.resampled(255),  # an odd count, or a hair below zero would differ from zero
}


@dataclass(frozen=True)
class Scale:
    """`low` and `high` are round numbers in the unit shown."""

    palette: str
    low: float
    high: float

    def rgba(self, shown: Array) -> Array:
        share = (shown - self.low) / (self.high - self.low)
        return np.asarray(PALETTES[self.palette](share, bytes=True))


def temperature_scale(palette: str, field: "Field", valid: Array, unit: Unit) -> Scale:
    """One scale for before and after; it widens only if the plan goes past today's range."""
    low_c, high_c = np.percentile(field.before_c[valid], [0.5, 99.5])
    moved = valid & (np.abs(field.change_k) > 0.1 * (high_c - low_c))
    if moved.any():
        after_low_c, after_high_c = np.percentile(field.after_c[moved], [2, 98])
        low_c, high_c = min(low_c, after_low_c), max(high_c, after_high_c)
    step = 0.5 if palette == "air" else 1.0
    low = math.floor(unit.from_celsius(low_c) / step) * step
    return Scale(palette, low, max(math.ceil(unit.from_celsius(high_c) / step) * step, low + step))


def change_scale(change_k: Array, least_k: float, unit: Unit) -> Scale:
    """Symmetric about zero. `least_k` keeps a negligible change from looking like a large one."""
    peak = max(float(np.abs(change_k).max()), least_k) * unit.per_kelvin
    decade = 10 ** math.floor(math.log10(peak))
    limit = next(m * decade for m in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if m * decade >= peak)
    return Scale("change", -round(limit, 3), round(limit, 3))


def scales(surface: "Field", air: "Field", valid: Array, unit: Unit) -> dict[str, Scale]:
    return {
        "surface": temperature_scale("surface", surface, valid, unit),
        "air": temperature_scale("air", air, valid, unit),
        "surface_change": change_scale(surface.change_k[valid], 2.0, unit),
        "air_change": change_scale(air.change_k[valid], 0.2, unit),
    }
