"""Buildings and trees near a place, for outlines on a map and for the 3D view."""

from dataclasses import dataclass

import numpy as np
import shapely
from geopandas import GeoDataFrame, GeoSeries
from shapely.geometry.base import BaseGeometry

from heatcore.export.panels import View
from heatcore.io.grid import Grid


@dataclass(frozen=True, eq=False)
class Solids:
    """Footprints with `height_m`, and points with `height_m` and `radius_m`."""

    buildings: GeoDataFrame
    trees: GeoDataFrame
    caption: str

    @classmethod
    def of(cls, buildings: GeoDataFrame, trees: GeoDataFrame) -> "Solids":
        """From buildings that say whether their height is `estimated`."""
        count = buildings.estimated.sum()
        guessed = f"{count:,} of the {len(buildings):,} buildings' heights are estimated."
        return cls(buildings, trees, guessed if count else "")

    def within(self, grid: Grid, view: View) -> "Solids":
        """Those that a view of the grid touches, in longitude and latitude."""
        box = GeoSeries([grid.to_lonlat(shapely.box(*view))], crs=4326)
        buildings, trees = (
            each.iloc[each.sindex.query(box.to_crs(each.crs)[0], "intersects")].to_crs(4326)
            for each in (self.buildings, self.trees)
        )
        return Solids(buildings, trees, self.caption)

    def footprints(self, grid: Grid, view: View) -> BaseGeometry:
        """In longitude and latitude."""
        shapes = self.within(grid, view).buildings.geometry.to_numpy()
        return shapely.geometrycollections(np.asarray(shapes))

    @property
    def extent(self) -> BaseGeometry:
        """In longitude and latitude."""
        box = shapely.box(*self.buildings.total_bounds)
        return GeoSeries([box], crs=self.buildings.crs).to_crs(4326)[0]

    @property
    def middle_lonlat(self) -> tuple[float, float]:
        """Among the buildings, even where they lie to one side of their extent."""
        x, y = np.median(self.buildings.bounds.to_numpy().reshape(-1, 2), axis=0)
        point = GeoSeries([shapely.Point(x, y)], crs=self.buildings.crs).to_crs(4326)[0]
        return point.x, point.y
