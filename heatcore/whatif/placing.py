"""Laying a plan's shapes on a grid, with the share of each cell that they cover."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
import shapely
from affine import Affine
from rasterio.errors import NotGeoreferencedWarning
from rasterio.features import rasterize
from shapely.geometry.base import BaseGeometry

from heatcore.io.errors import InputError
from heatcore.io.geometry import polygons_of
from heatcore.io.grid import Array, Grid, Window
from heatcore.scene.scene import Scene
from heatcore.whatif.plan import Plan, Shape

SUBCELLS = 16
MOST_SUBCELLS_A_SIDE = 2048

# `rasterize` silences this itself, but in a way that fails when two threads call it at once.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module="rasterio.features")


@dataclass(frozen=True, eq=False)
class Placed:
    """The part of a shape that is on the tile and not under a later one, in cell coordinates."""

    shape: Shape
    visible: BaseGeometry
    window: Window
    share: Array  # of each cell in `window`
    on_tile: float  # share of the whole shape's area


def coverage(geometry: BaseGeometry, shape: tuple[int, int]) -> tuple[Window, Array]:
    """The window round a geometry in cell coordinates, and the share of each cell inside it."""
    geometry = polygons_of(geometry)
    left, top, right, bottom = (0, 0, 0, 0) if geometry.is_empty else geometry.bounds
    left, top = max(0, math.floor(left)), max(0, math.floor(top))
    rows = max(0, min(shape[0], math.ceil(bottom)) - top)
    cols = max(0, min(shape[1], math.ceil(right)) - left)
    window = (slice(top, top + rows), slice(left, left + cols))
    if not rows * cols:
        return window, np.zeros((rows, cols), np.float32)
    split = int(np.clip(MOST_SUBCELLS_A_SIDE // math.sqrt(rows * cols), 2, SUBCELLS))
    transform = Affine.translation(left, top) @ Affine.scale(1 / split)
    fine = rasterize([geometry], (rows * split, cols * split), transform=transform, dtype="uint8")
    inside = fine.reshape(rows, split, -1).sum(1, np.uint16).reshape(rows, cols, split).sum(2)
    return window, (inside / split**2).astype(np.float32)


def near_tile(grid: Grid, geometry: BaseGeometry) -> BaseGeometry:
    """Cut in degrees, because a projection gives nonsense for ground far outside its zone."""
    nearby = grid.surroundings_lonlat
    return geometry if nearby.contains(geometry) else polygons_of(geometry.intersection(nearby))


def outline_on(grid: Grid, geometry: BaseGeometry) -> BaseGeometry:
    """A lon/lat geometry in cell coordinates, cut to the tile."""
    cells = shapely.make_valid(grid.to_cells(near_tile(grid, geometry)))
    return polygons_of(cells.intersection(shapely.box(0, 0, *grid.shape[::-1])))


def check_on_tile(scene: Scene, plan: Plan) -> None:
    """A plan that misses the tile altogether is a mix-up, not a plan with no effect."""

    def touches(geometries: list) -> bool:
        return any(not outline_on(scene.grid, geometry).is_empty for geometry in geometries)

    geometries = [shape.geometry for shape in plan.shapes]
    if geometries and not touches(geometries):
        lon, lat = scene.grid.centre_lonlat
        remedy = "draw on this tile, or choose the tile that the plan was made for"
        if touches(list(shapely.transform(geometries, lambda points: points[:, ::-1]))):
            remedy = "its coordinates look swapped, so save them as longitude then latitude"
        raise InputError(
            f"{plan.source} lies outside the tile {scene.name}, which is centred on longitude "
            f"{lon:.3f}, latitude {lat:.3f}; {remedy}."
        )


def place(shapes: tuple[Shape, ...], grid: Grid) -> list[Placed]:
    outlines = [outline_on(grid, shape.geometry) for shape in shapes]
    tree, placed = shapely.STRtree(outlines), []
    for index, (shape, outline) in enumerate(zip(shapes, outlines, strict=True)):
        above = [outlines[i] for i in tree.query(outline) if i > index and shapes[i].intensity == 1]
        visible = polygons_of(outline.difference(shapely.union_all(above))) if above else outline
        on_tile = grid.to_lonlat(outline).area / shape.geometry.area
        placed.append(Placed(shape, visible, *coverage(visible, grid.shape), on_tile))
    return placed
