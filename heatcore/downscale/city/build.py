"""From a survey to a city model, and that model's files."""

import io
from dataclasses import dataclass

import geopandas
import numpy as np
from rasterio.features import geometry_mask

from heatcore.downscale.city.buildings import find_buildings
from heatcore.downscale.city.canopy import canopy_heights, single_trees
from heatcore.downscale.city.frames import CELL_M, on_grid, working_grid
from heatcore.downscale.city.model import FootprintModel, input_layers
from heatcore.downscale.city.solids import city_gml, city_json
from heatcore.downscale.city.survey import RASTERS, Survey
from heatcore.downscale.city.terrain import bare_ground, fill_smoothly, rough_ground
from heatcore.io.errors import InputError
from heatcore.io.grid import Array, Grid
from heatcore.io.progress import Progress, between, quiet
from heatcore.io.raster import Raster

TYPICAL_LIMIT_M = 100.0


@dataclass(frozen=True)
class CityModel:
    """In metres, on the survey's grid. `canopy` is above the ground, and 0 where no tree is."""

    dsm: Raster
    terrain: Raster
    canopy: Raster
    buildings: geopandas.GeoDataFrame
    trees: geopandas.GeoDataFrame
    notes: list[str]

    @property
    def height(self) -> Raster:
        """Of the surface above the ground."""
        return Raster(np.maximum(self.dsm - self.terrain, 0), self.dsm.grid)

    def files(self) -> dict[str, bytes]:
        rasters = {name: getattr(self, name) for name in RASTERS}
        return {
            **{f"{name}.tif": each.geotiff([name], "m") for name, each in rasters.items()},
            "buildings.gpkg": _geopackage(self.buildings, "buildings", "Polygon"),
            "trees.gpkg": _geopackage(self.trees, "trees", "Point"),
            "city.gml": city_gml(self.buildings),
            "city.json": city_json(self.buildings),
        }


def _geopackage(frame: geopandas.GeoDataFrame, layer: str, kind: str) -> bytes:
    file = io.BytesIO()
    frame.to_file(file, driver="GPKG", layer=layer, geometry_type=kind)
    return file.getvalue()


def covered_cells(buildings: geopandas.GeoDataFrame, grid: Grid) -> Array:
    if buildings.empty:
        return np.zeros(grid.shape, bool)
    return geometry_mask(buildings.geometry, grid.shape, grid.transform, invert=True)


def build_city(
    survey: Survey, model: FootprintModel | None = None, progress: Progress = quiet
) -> CityModel:
    """The network sees the surface alone. Classes and returns serve the terrain and the trees."""
    grid, notes = working_grid(survey.dsm.grid), list(survey.notes)
    progress(0, "Finding the ground")
    dsm_m = on_grid(survey.dsm, grid).values
    rough_m = rough_ground(dsm_m, CELL_M)
    model = model or FootprintModel.installed()
    chances = model.chances(input_layers(dsm_m, rough_m), between(progress, 0.1, 0.65))
    ground_m, crown_m = survey.ground_m, survey.crown_m
    if ground_m is None:
        ground_m = bare_ground(dsm_m, rough_m, chances[:2].max(0) > 0.5, CELL_M)
        notes.append("The terrain is estimated from the surface.")
    if crown_m is None:
        crown_m = np.where(chances[1] > 0.5, dsm_m, np.nan)
        notes.append(
            "With no multiple returns to go by, the network told the trees by their shape."
        )
    terrain_m = fill_smoothly(ground_m)
    buildings = find_buildings(chances, dsm_m, terrain_m, grid, between(progress, 0.7, 0.9))
    if len(buildings) >= 5 and (typical_m := buildings["height_m"].median()) > TYPICAL_LIMIT_M:
        raise InputError(
            f"{survey.name} gives buildings that are typically {typical_m:,.0f} m high, so its "
            "heights may be centimetres or feet; save it in metres, or give --z-unit."
        )
    progress(0.9, "Finding the trees")
    canopy_m = canopy_heights(crown_m - terrain_m, covered_cells(buildings, grid))
    if buildings.empty:
        notes.append(f"No building was found; check that {survey.name} is not bare terrain.")
    return CityModel(
        survey.dsm,
        on_grid(Raster(terrain_m, grid), survey.dsm.grid),
        on_grid(Raster(canopy_m, grid), survey.dsm.grid, "nearest"),
        buildings,
        single_trees(canopy_m, grid),
        notes,
    )
