"""Painting shapes onto a tile with real texture of their kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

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
from heatcore.scene.filters import fill_nearest, ramp
from heatcore.scene.optics import Levels
from heatcore.scene.scene import Scene
from heatcore.whatif.measures import MEASURES
from heatcore.whatif.placing import Placed
from heatcore.whatif.roofs import ROOFS, albedo_of, sunlight_spared


@dataclass(frozen=True, eq=False)
class Painting:
    bands: Array  # as the models read them, which is without new roofs
    changed: Array  # share of each cell whose cover is new
    intensity: Array  # of the shapes that bring it; 1 elsewhere
    roofed: Array  # share of each cell under new roofs
    spared: Array  # share of each cell's sunlight that those keep from heating it
    look: Array  # `bands` with the new roofs, to be shown

    @cached_property
    def touched(self) -> Array:
        return np.minimum(self.changed + self.roofed, 1)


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

        self._add_measures(cover)

    def _add_measures(self, cover: Cover) -> None:
        """Trees and paving go on land only, and roofs where that is built on."""
        already, textures, shape = self.already, self.textures, self.valid.shape
        already["trees"] = np.maximum(already["park"], already["lake"])
        already["paving"] = np.maximum(already["buildings"], already["lake"])
        unbuilt = np.where(cover.land, ramp(cover.green, 0.25, 0.65), 1)
        already |= dict.fromkeys(ROOFS, unbuilt)
        built = textures["buildings"].patches
        textures["trees"] = textures["green_roof"] = textures["park"]
        textures["paving"] = Texture(_barest(built), shape)
        textures["cool_roof"] = Texture(
            np.percentile(built, 99, (0, 2, 3), keepdims=True) * 1.3, shape
        )

    def paint(self, placed: Sequence[Placed]) -> Painting:
        bands, roofs = self.bands.copy(), []
        changed, at_full, roofed, spared = np.zeros((4, *self.valid.shape), np.float32)
        for item, new in zip(placed, self.new_shares(placed), strict=True):
            kind, window, old = item.shape.kind, item.window, self.bands[:, *item.window]
            recoloured = new * (self.textures[kind][window] - old)
            if MEASURES[kind].cover:
                bands[:, *window] += recoloured
                changed[window] += new
                at_full[window] += new / max(item.shape.intensity, 1e-6)
            else:
                roofs.append((window, recoloured))
                roofed[window] += new
                spared[window] += new * sunlight_spared(kind, albedo_of(old))
        look = bands.copy() if roofs else bands
        for window, recoloured in roofs:
            look[:, *window] += recoloured
        intensity = np.ones_like(changed)
        for window in (item.window for item in placed):
            new = np.minimum(changed[window], 1, out=changed[window])
            np.divide(new, np.minimum(at_full[window], 1), intensity[window], where=new > 0)
        return Painting(bands, changed, intensity, roofed, spared, look)

    def new_shares(self, placed: Sequence[Placed]) -> list[Array]:
        """For each shape, the share of each cell in its window that it really changes.

        Full shapes were already cut out of those below. Partial ones thin the ground cover or the
        roofs under them, but trees and roofs stand side by side for as long as there is room.
        """
        taken, over_roofs, over_ground = np.zeros((3, *self.valid.shape), np.float32)
        shares = []
        for item in reversed(placed):
            kind, window = item.shape.kind, item.window
            share = item.share * item.shape.intensity
            hidden = (over_roofs if kind in ROOFS else over_ground)[window]
            new = share * (1 - hidden) * (1 - self.already[kind][window]) * self.valid[window]
            shares.append(np.clip(1 - taken[window], 0, new))
            taken[window] += shares[-1]
            if item.shape.intensity < 1:
                hidden += (1 - hidden) * share
        return shares[::-1]


def _barest(patches: Array) -> Array:
    """The half of the built-up patches with the least green in them."""
    red, green, *rest = patches.mean((2, 3)).T
    greenness = (rest[1] if len(rest) > 1 else green) / np.maximum(red, 1e-6)
    return np.asarray(patches[greenness <= np.median(greenness)])
