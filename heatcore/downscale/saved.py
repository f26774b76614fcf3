"""Amsterdam's result, small enough to ship: what the page opens without any data.

`python -m heatcore.downscale.saved STUDY` writes it again.
"""

import json
import sys
from dataclasses import asdict
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
from rasterio.io import MemoryFile

from heatcore.downscale.features import FEATURES
from heatcore.downscale.results import Result, averaged
from heatcore.downscale.scores import scores_from
from heatcore.io.files import write_files
from heatcore.io.paths import ASSETS_DIR
from heatcore.io.raster import Raster, read_raster

AMSTERDAM = ASSETS_DIR / "amsterdam"
STEP_K = 0.1
LAYER_LEVELS = 32
DISTRICT_LONLAT, DISTRICT_CELLS = (4.899, 52.372), (440, 640)  # the Jordaan to the Marineterrein


def _packed(raster: Raster, step: float) -> bytes:
    """A GeoTIFF of whole steps."""
    low, grid = step * np.floor(np.nanmin(raster.values) / step), raster.grid
    levels = np.nan_to_num(np.round((raster.values - low) / step), nan=255).astype(np.uint8)
    rows, cols = grid.shape
    place = {"crs": grid.crs, "transform": grid.transform, "height": rows, "width": cols}
    packing = {"compress": "lzma", "lzma_preset": 9, "blockysize": rows}
    with MemoryFile() as memory:
        with memory.open("GTiff", count=1, dtype="uint8", nodata=255, **place, **packing) as file:
            file.write(levels, 1)
            file.scales, file.offsets = [step], [low]
        return bytes(memory.read())


def save(result: Result, folder: Path = AMSTERDAM) -> None:
    """A transfer's map, its central district's features, and its numbers."""
    ((statistic, air),) = result.air.items()
    middle = air.grid.cells(np.array([DISTRICT_LONLAT]))[0, ::-1].astype(int)
    rows, cols = (
        slice(at - size // 2, at + size // 2)
        for at, size in zip(middle, DISTRICT_CELLS, strict=True)
    )
    files = {"air.tif": _packed(air, STEP_K)}
    for name, layer in result.layers.items():
        part = Raster(layer.values[rows, cols], layer.grid.cropped((rows, cols)))
        span = np.nanmax(part.values) - np.nanmin(part.values)
        files[f"{name}.tif"] = _packed(part, float(f"{span / LAYER_LEVELS:.1g}"))
    assert result.scores
    assert result.neighbourhoods is not None
    facts = {
        "name": result.name,
        "statistic": statistic,
        "day": str(result.day),
        "notes": [*result.notes, f"The saved map is rounded to {STEP_K:g} K."],
        "credit": result.credit,
        "scores": asdict(result.scores),
        "neighbourhoods": result.neighbourhoods.to_dict("list"),
    }
    write_files(folder, files | {"result.json": json.dumps(facts, ensure_ascii=False).encode()})


def read_saved(folder: Path = AMSTERDAM) -> Result:
    def band(name: str) -> Raster:
        raster = read_raster(folder / f"{name}.tif").raster
        return Raster(raster.values[0], raster.grid)

    facts, air = json.loads((folder / "result.json").read_bytes()), band("air")
    statistic = facts["statistic"]
    return Result(
        facts["name"],
        {statistic: air},
        {statistic: averaged(air)},
        True,
        {statistic: scores_from(facts["scores"])},
        facts["notes"],
        facts["credit"],
        date.fromisoformat(facts["day"]),
        neighbourhoods=pd.DataFrame(facts["neighbourhoods"]),
        layers={name: band(name) for name in FEATURES},
    )


if __name__ == "__main__":
    from heatcore.downscale.request import Request

    save(Request(Path(sys.argv[1])).run(), *map(Path, sys.argv[2:]))
