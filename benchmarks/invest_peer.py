"""Times InVEST's urban cooling model, in the Python of its own environment.

Usage: python invest_peer.py LAND_COVER.tif. Prints the seconds of each warm run as JSON.
"""

import json
import logging
import sys
import tempfile
import time
from pathlib import Path

import pygeoprocessing
import shapely
from natcap.invest import urban_cooling_model
from osgeo import ogr

CLASSES = """lucode,kc,green_area,shade,albedo,building_intensity
1,0.1,0,0.05,0.15,0.8
2,1.0,1,0.9,0.18,0
3,1.05,1,0,0.06,0
"""


def main(land_cover: str, folder: Path) -> list[float]:
    info = pygeoprocessing.get_raster_info(land_cover)
    (folder / "classes.csv").write_text(CLASSES)
    pygeoprocessing.new_raster_from_base(land_cover, str(folder / "et0.tif"), 6, [-1], [5.0])
    pygeoprocessing.shapely_geometry_to_vector(
        [shapely.box(*info["bounding_box"])],
        str(folder / "area.gpkg"),
        info["projection_wkt"],
        "GPKG",
        ogr_geom_type=ogr.wkbPolygon,
    )
    settings = {
        "lulc_raster_path": land_cover,
        "ref_eto_raster_path": str(folder / "et0.tif"),
        "aoi_vector_path": str(folder / "area.gpkg"),
        "biophysical_table_path": str(folder / "classes.csv"),
        "green_area_cooling_distance": 450,
        "t_air_average_radius": 500,
        "t_ref": 28,
        "uhi_max": 3,
        "cc_method": "factors",
        "do_energy_valuation": False,
        "do_productivity_valuation": False,
        "n_workers": -1,
    }
    seconds = []
    for run in range(6):  # a new workspace each time, or it would skip the work as done
        start = time.perf_counter()
        urban_cooling_model.execute(settings | {"workspace_dir": str(folder / str(run))})
        seconds.append(time.perf_counter() - start)
    return seconds[1:]


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(main(sys.argv[1], Path(scratch))))
