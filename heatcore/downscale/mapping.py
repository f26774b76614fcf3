"""A model's answer for every cell of 5 m, and that map brought to agree with a coarse one."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from heatcore.downscale.ground import Ground
from heatcore.downscale.model import Model
from heatcore.downscale.predictors import TILE_CELLS, Inputs, Tile, tiles
from heatcore.io.grid import Array
from heatcore.io.progress import Progress, quiet
from heatcore.io.raster import Raster
from heatcore.io.tiling import spread
from heatcore.scene.kriging import smooth_fill

CLOSE_K = 0.005
SMOOTH_PASSES, MOST_PASSES = 2, 10


def anomaly_maps(
    ground: Ground,
    wide: Inputs,
    models: Mapping[str, tuple[Model, dict[str, Array]]],
    wanted: Array,
    progress: Progress = quiet,
    side_cells: int = TILE_CELLS,
) -> dict[str, Array]:
    """Each model comes with its day's own wide inputs. NaN wherever a cell is not wanted."""
    values = dict(wide.values)
    for key, (_, own) in models.items():
        values |= {f"{key} {name}": each for name, each in own.items()}
    parts = tiles(ground, values, wanted, side_cells)
    work = partial(
        _of_tile, models={key: (model, list(own)) for key, (model, own) in models.items()}
    )
    jobs = ((tile, wanted[tile.piece.own]) for tile in parts)
    maps = {key: np.full(ground.grid.shape, np.nan, np.float32) for key in models}
    for index, (tile, found) in enumerate(zip(parts, spread(work, jobs), strict=True)):
        for key, values_k in found.items():
            maps[key][tile.piece.own][wanted[tile.piece.own]] = values_k
        progress((index + 1) / len(parts), "Mapping the air at 5 m")
    return maps


def _of_tile(
    job: tuple[Tile, Array], models: Mapping[str, tuple[Model, list[str]]]
) -> dict[str, Array]:
    tile, wanted = job
    cells = np.zeros(tile.layers["svf"].shape, bool)
    cells[tile.piece.kept] = wanted
    shared = {name for model, own in models.values() for name in model.names if name not in own}
    values, found = tile.inputs(sorted(shared), cells), {}
    for key, (model, own) in models.items():
        daily = tile.inputs([f"{key} {name}" for name in own], cells).values()
        found[key] = model.anomaly_k(values | dict(zip(own, daily, strict=True)))
    return found


def averaging_back(fine: Raster, coarse: Raster) -> Raster:
    """`fine` plus a smooth correction, so that its mean in each coarse cell is that cell's value.

    Where the coarse map has no value, the correction is carried on from round about.
    """
    for number in range(MOST_PASSES):
        gap_k = coarse.values - fine.on(coarse.grid, "average").values
        if np.nanmax(abs(gap_k)) < CLOSE_K:
            break
        if number < SMOOTH_PASSES:
            mend = Raster(_sharpened(smooth_fill(gap_k)), coarse.grid).on(fine.grid, "bilinear")
        else:
            mend = Raster(gap_k, coarse.grid).on(fine.grid, "nearest")
        fine = replace(fine, values=fine.values + np.nan_to_num(mend.values, copy=False))
    return fine


def _sharpened(means: Array) -> Array:
    """The values whose bilinear surface has these means over the cells."""
    kernel, values = np.outer([1, 6, 1], [1, 6, 1]) / 64, means
    for _ in range(10):
        values = values + means - ndimage.convolve(values, kernel, mode="nearest")
    return values
