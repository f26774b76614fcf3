"""A result as files: the same ones for the command's folder and the page's download."""

import io
import json
import zipfile

from heatcore.io.raster import Raster
from heatcore.whatif.simulation import Result
from heatcore.whatif.summary import basis, record


def data_files(result: Result) -> dict[str, bytes]:
    """The GeoTIFFs and summary.json."""
    tags = {"BASIS": " ".join(basis(result))}
    maps: dict[str, Raster] = {
        "lst_before": result.lst_before,
        "lst_after": result.lst_after,
        "air_before": result.air_before,
        "air_after": result.air_after,
    }
    files = {f"{name}.tif": raster.geotiff([name], "degC", **tags) for name, raster in maps.items()}
    files["rgb_after.tif"] = result.rgb_after.geotiff(["red", "green", "blue"])
    files["summary.json"] = json.dumps(record(result), indent=2, allow_nan=False).encode()
    return files


def data_zip(result: Result) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in (data_files(result) | {"plan.geojson": result.plan.geojson()}).items():
            archive.writestr(name, content)
    return file.getvalue()
