"""The models' answer to a painted tile, worked out only where the paint can reach."""

import math

import numpy as np
from scipy import ndimage

from heatcore.io.grid import Array, Window
from heatcore.io.tiling import Piece
from heatcore.models.devices import default_device
from heatcore.models.running import ALIGN_CELLS
from heatcore.scene.filters import blur, distance_cells, fill_nearest, ramp
from heatcore.whatif.paint import Painting
from heatcore.whatif.roofs import sunlight_w_m2, surface_change_k
from heatcore.whatif.tile import Before, Tile

THERMAL_SIGMA_M = 50.0  # the thermal band's 100 m footprint, as ± one standard deviation

# Each model's answer is kept whole up to the first distance from new cover, and fades to nothing
# at the second. Further out the networks only know what tends to lie near parks, which is no
# effect of a park; published effects fade by about 500 m.
SURFACE_REACH_M = (60.0, 300.0)
AIR_REACH_M = (700.0, 1400.0)
CONTEXT_CELLS = 16
GPU_SIDES_CELLS = (96, 160, 256, 352)


def windows_around(changed: Array, margin_cells: int) -> list[Window]:
    """Aligned windows, none overlapping another, that hold every changed cell with a margin."""
    blocks = np.zeros([-(-size // ALIGN_CELLS) for size in changed.shape], bool)
    cells = np.unravel_index(np.flatnonzero(changed != 0), changed.shape)
    blocks[*(index // ALIGN_CELLS for index in cells)] = True
    blocks = ndimage.maximum_filter(blocks, 2 * math.ceil(margin_cells / ALIGN_CELLS) + 1)
    while True:
        boxes = ndimage.find_objects(ndimage.label(blocks)[0])
        if all(blocks[box].all() for box in boxes):
            break
        for box in boxes:
            blocks[box] = True
    return [
        tuple(slice(side.start * ALIGN_CELLS, side.stop * ALIGN_CELLS) for side in box)  # type: ignore[misc]
        for box in boxes
    ]


def _pieces_around(changed: Array, margin_cells: int) -> list[Piece]:
    """Each window, and what the network reads for it.

    A GPU sets itself up anew for each size of input, which takes far longer than the run. So there
    a window is grown to one of a few sizes.
    """
    windows = windows_around(changed, margin_cells)
    if default_device().type == "cpu":
        return [Piece(window, window) for window in windows]
    return [grown(window, changed.shape) for window in windows]


def grown(window: Window, shape: tuple[int, ...]) -> Piece:
    longest = max(side.stop - side.start for side in window)
    length = next((each for each in GPU_SIDES_CELLS if each >= longest), 0)
    if not length:
        return Piece(window, window)
    starts = (
        max(0, min(side.start, size + -size % ALIGN_CELLS - length))
        for side, size in zip(window, shape, strict=True)
    )
    rows, cols = (slice(start, start + length) for start in starts)
    return Piece(window, (rows, cols))


def _fade(changed: Array, cell_m: float, reach_m: tuple[float, float]) -> Array:
    """A smooth step in the distance from new cover: round, so that no window's edge can show."""
    near = ramp(distance_cells(changed != 0) * cell_m, reach_m[1], reach_m[0])
    return near * near * (3 - 2 * near)


def respond(tile: Tile, before: Before, painting: Painting) -> tuple[Array, Array]:
    """The change in surface and in air temperature, in K.

    Before and after run side by side in the same window from the same noise, so all that the
    two share cancels.
    """
    cell_m, touched = tile.ground.grid.cell_m, painting.touched
    old, new = tile.painter.bands, painting.bands
    lst_k, air_k = respond_surface(tile, before, painting), np.zeros(touched.shape, np.float32)
    for piece in _pieces_around(touched, round(AIR_REACH_M[1] / cell_m) + CONTEXT_CELLS // 2):
        at, own = piece.read, piece.own
        excess_k = before.lst_c[at] - before.green_lst_c
        was_k, now_k = tile.predict_air_k(
            [(excess_k, old[:, *at]), (excess_k + lst_k[at], new[:, *at])]
        )
        air_k[own] = (now_k - was_k)[piece.kept] * _fade(touched[own], cell_m, AIR_REACH_M)
    return lst_k, air_k


def respond_surface(tile: Tile, before: Before, painting: Painting) -> Array:
    cell_m, changed = tile.ground.grid.cell_m, painting.changed
    old, new, lst_k = tile.painter.bands, painting.bands, np.zeros(changed.shape, np.float32)
    sigma_cells, reach_cells = THERMAL_SIGMA_M / cell_m, round(SURFACE_REACH_M[1] / cell_m)
    for piece in _pieces_around(changed, reach_cells + CONTEXT_CELLS):
        # A satellite sees the mean temperature of a cell's parts, but the network does not answer
        # in proportion to a mixed colour. So it sees the whole change, and that is mixed by area.
        read, at = piece.read, piece.own
        whole = old[:, *read] + (new[:, *read] - old[:, *read]) / painting.intensity[read]
        both_c = tile.generate_lst_c([old[:, *read], whole], before.noise[read])
        was_c, now_c = both_c[:, *piece.kept]
        nearby = intensity = painting.intensity[at]
        if intensity.min() < 1:
            nearby = blur(fill_nearest(np.where(changed[at] > 0, intensity, np.nan)), sigma_cells)
        # What the model got wrong about the old cover, such as one hot roof, leaves with it.
        ghost_k = before.residual_k[at] * blur(changed[at], sigma_cells)
        lst_k[at] = ((now_c - was_c) * nearby - ghost_k) * _fade(
            changed[at], cell_m, SURFACE_REACH_M
        )
    for at in windows_around(painting.spared, reach_cells):
        spared_w_m2 = painting.spared[at] * sunlight_w_m2(tile.ground)
        lst_k[at] += blur(surface_change_k(spared_w_m2, before.lst_c[at]), sigma_cells)
    return lst_k
