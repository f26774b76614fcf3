"""Painting shapes onto a tile with real texture of their kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heatcore.io.grid import Array, Window
from heatcore.models.cover import CoverModel
from heatcore.scene.cover import Cover
from heatcore.scene.examples import (
    KINDS,
    inland_water,
    patch_corners,
    share_already,
    typical_patches,
)
from heatcore.scene.filters import fill_nearest
from heatcore.scene.optics import Levels
from heatcore.scene.scene import Scene
from heatcore.whatif.placing import Placed


@dataclass(frozen=True, eq=False)
class Painting:
    bands: Array
    changed: Array  # share of each cell whose cover is new


class Texture:
    """A quilt of patches, fixed to the grid so that enlarging a shape keeps what was inside it."""

    def __init__(self, patches: Array, shape: tuple[int, int]) -> None:
        self.patches, self.side = patches, patches.shape[-1]
        blocks = [size // self.side + 1 for size in shape]
        self.choice = np.random.default_rng(0).integers(len(patches), size=blocks)

    def __getitem__(self, window: Window) -> Array:
        rows, cols = np.ogrid[window]
        chosen = self.choice[rows // self.side, cols // self.side]
        return np.moveaxis(self.patches[chosen, :, rows % self.side, cols % self.side], -1, 0)


def _learnt_patches(kind: str, band_count: int) -> Array:
    spectrum = CoverModel.installed().facts["spectra"][kind]
    pixels = np.random.default_rng(0).multivariate_normal(
        spectrum["mean"], spectrum["covariance"], 500, method="cholesky"
    )
    return pixels[:, :band_count, None, None].astype(np.float32)


class Painter:
    def __init__(self, scene: Scene, levels: Levels, cover: Cover) -> None:
        self.bands, self.valid = fill_nearest(scene.bands), scene.valid
        self.already = share_already(cover, scene.grid.cell_m)
        self.textures: dict[str, Texture] = {}
        self.borrowed: set[str] = set()  # kinds of which this tile has too little
        normalised = levels.normalise(self.bands)
        for kind in KINDS:
            patches = typical_patches(kind, normalised, cover, scene.grid.cell_m)
            if patches is None:
                patches = _learnt_patches(kind, len(normalised))
                self.borrowed.add(kind)
            self.textures[kind] = Texture(levels.restore(patches), scene.grid.shape)
        has_lakes = patch_corners(inland_water(cover), scene.grid.cell_m)
        self.only_open_water = not has_lakes and "lake" not in self.borrowed

    def paint(self, placed: Sequence[Placed]) -> Painting:
        bands, changed = self.bands.copy(), np.zeros(self.valid.shape, np.float32)
        # Full shapes were already cut out of those below; partial ones thin what lies under them.
        showing = np.ones_like(changed)
        for item in reversed(placed):
            kind, window = item.shape.kind, item.window
            share = item.share * item.shape.intensity
            new = share * showing[window] * (1 - self.already[kind][window]) * self.valid[window]
            bands[:, *window] += new * (self.textures[kind][window] - self.bands[:, *window])
            changed[window] += new
            if item.shape.intensity < 1:
                showing[window] *= 1 - share
        return Painting(bands, np.minimum(changed, 1))
