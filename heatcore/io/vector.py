"""Vector files in: as features in longitude and latitude, or as one frame in their own CRS."""

import io
import json
import re
import warnings
from dataclasses import dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple
from xml.parsers import expat

import numpy as np
import shapely
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError
from shapely.errors import ShapelyError
from shapely.geometry import shape
from shapely.geometry.base import BaseGeometry

from heatcore.io.archives import unzipped
from heatcore.io.errors import InputError
from heatcore.io.files import Source, read_bytes, source_name
from heatcore.io.grid import Array

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from pandas import DataFrame

FORMATS = "GeoJSON, GeoPackage, zipped Shapefile or KML"
_GEOPACKAGE = b"SQLite format 3"
_SHAPEFILE = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_ZIPPED = re.compile(r".*\.(shp|shx|dbf|prj|cpg|kml|gpkg)", re.IGNORECASE)
_UNPACKED = 5  # times the limit on a file's own size


class Limits(NamedTuple):
    bytes: int = 20_000_000
    features: int = 1_000
    vertices: int = 200_000

    def check(self, name: str, features: int = 0, vertices: int = 0) -> None:
        if features > self.features:
            raise InputError(
                f"{name} has {features:,} shapes, past the limit of {self.features:,}; "
                "merge some, or cut it to the area of interest."
            )
        if vertices > self.vertices:
            raise InputError(
                f"{name} is past the limit of {self.vertices:,} vertices; simplify it."
            )


PLAN_LIMITS = Limits()
CITY_LIMITS = Limits(bytes=500_000_000, features=2_000_000, vertices=30_000_000)


@dataclass(frozen=True)
class Feature:
    geometry: BaseGeometry | None  # None where it is missing or malformed
    properties: dict[str, Any]  # with lower-case keys
    id: str = ""


def read_features(source: Source, limits: Limits = PLAN_LIMITS) -> list[Feature]:
    """All layers of a file."""
    name, content = source_name(source), read_bytes(source, limits.bytes)
    if (layers := _layers(source, content, limits)) is None:
        return features_of(_document(content, name), name, limits)
    return [feature for layer in layers for feature in _as_features(layer, name)]


def read_frame(source: Source, limits: Limits) -> "GeoDataFrame":
    """All layers of a file in the first one's CRS, with lower-case columns and flat `geometry`."""
    import geopandas
    import pandas as pd

    name, content = source_name(source), read_bytes(source, limits.bytes)
    if not (layers := _layers(source, content, limits)):
        features = features_of(_document(content, name), name, limits) if layers is None else []
        rows, shapes = [each.properties for each in features], [each.geometry for each in features]
        return geopandas.GeoDataFrame(pd.DataFrame(rows), geometry=shapes, crs=4326)
    frame = pd.concat([layer.to_crs(layers[0].crs) for layer in layers], ignore_index=True)
    if np.isfinite(bounds := frame.total_bounds).all():
        _in_lonlat(shapely.points([bounds[:2], bounds[2:]]), frame.crs, name)
    return frame


def parquet_bytes(frame: "DataFrame") -> bytes:
    frame.to_parquet(file := io.BytesIO(), index=False)
    return file.getvalue()


def _layers(source: Source, content: bytes, limits: Limits) -> "list[GeoDataFrame] | None":
    """None for GeoJSON. The content tells the format, so GDAL is offered no other one."""
    name = source_name(source)
    if content.startswith(_GEOPACKAGE):
        return _through_gdal({"0.gpkg": content}, name, limits)
    if _is_kml(content):
        return _through_gdal({"0.kml": content}, name, limits)
    if content.startswith(b"PK"):
        return _through_gdal(_renamed_members(content, name, limits), name, limits)
    if content.startswith(b"PAR1"):
        return [_from_parquet(content, name, limits)]
    if name.lower().endswith(".shp"):
        if not isinstance(source, str | Path):
            raise InputError(f"{name} is one part of a Shapefile; zip all its parts together.")
        beside = Path(source).expanduser().parent.iterdir()
        parts = [p for p in beside if p.stem == name[:-4] and p.suffix.lower() in _SHAPEFILE]
        files = {f"0{part.suffix.lower()}": read_bytes(part, limits.bytes) for part in parts}
        return _through_gdal(files, name, limits)
    return None


def _document(content: bytes, name: str) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        kind = "KML" if name.lower().endswith(".kml") else "GeoJSON"
        raise InputError(f"{name} is not valid {kind}; export it as {FORMATS}.") from error


def _renamed_members(content: bytes, name: str, limits: Limits) -> dict[str, bytes]:
    """Under names of our own, so that none can lead out of a folder."""
    stems: dict[PurePath, int] = {}
    members = unzipped(content, name, _ZIPPED, _UNPACKED * limits.bytes)
    return {
        f"{stems.setdefault(path.with_suffix(''), len(stems))}{path.suffix.lower()}": member
        for path, member in sorted(members.items())
    }


def _is_kml(content: bytes) -> bool:
    names: list[str] = []
    parser = expat.ParserCreate()  # blind to namespaces, which KML often leaves undeclared
    parser.StartElementHandler = lambda name, _: names.append(name)
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, ValueError, LookupError):
        return False
    return names[0].rpartition(":")[2] == "kml"


def _is_as_named(file: str, content: bytes) -> bool:
    opening = {".shp": b"\0\0'\n", ".gpkg": _GEOPACKAGE}.get(Path(file).suffix)
    return content.startswith(opening) if opening else file.endswith(".kml") and _is_kml(content)


def _through_gdal(files: dict[str, bytes], name: str, limits: Limits) -> "list[GeoDataFrame]":
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    layers: list[GeoDataFrame] = []
    main = [file for file, content in files.items() if _is_as_named(file, content)]
    if not main:
        raise InputError(f"{name} holds no shapes; export them as {FORMATS}.")
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for file, content in files.items():
            Path(folder, file).write_bytes(content)
        try:
            for path in (Path(folder, file) for file in main):
                for layer, has_geometry in pyogrio.list_layers(path):
                    if has_geometry:
                        count = pyogrio.read_info(path, layer=layer)["features"]
                        limits.check(name, sum(map(len, layers)) + count)
                        frame = pyogrio.read_dataframe(path, layer=layer, on_invalid="fix")
                        layers.append(_tidied(frame, name, limits))
        except (DataSourceError, DataLayerError, ShapelyError, CRSError, UnicodeError) as error:
            raise InputError(
                f"{name} is damaged or incomplete; export it again, and keep a Shapefile's .shp, "
                ".shx, .dbf and .prj together."
            ) from error
    return layers


def _from_parquet(content: bytes, name: str, limits: Limits) -> "GeoDataFrame":
    import geopandas
    import pyarrow.parquet

    try:
        limits.check(name, pyarrow.parquet.read_metadata(io.BytesIO(content)).num_rows)
        frame = geopandas.read_parquet(io.BytesIO(content))
    except InputError:
        raise
    except (ValueError, OSError, LookupError, ShapelyError, CRSError) as error:
        raise InputError(f"{name} is not readable GeoParquet; export it as {FORMATS}.") from error
    return _tidied(frame, name, limits)


def _tidied(frame: "GeoDataFrame", name: str, limits: Limits) -> "GeoDataFrame":
    import geopandas

    shapes = frame.geometry.to_numpy()
    limits.check(name, vertices=shapely.get_num_coordinates(shapes).sum())
    if frame.crs is None or not (frame.crs.is_projected or frame.crs.is_geographic):
        raise InputError(f"{name} has no coordinate system; export it with its CRS (a .prj file).")
    table = frame.drop(columns=frame.geometry.name).rename(columns=lambda key: key.strip().lower())
    table = table.loc[:, ~table.columns.duplicated() & (table.columns != "geometry")]
    flat = shapely.force_2d(shapes) if shapely.has_z(shapes).any() else shapes
    return geopandas.GeoDataFrame(table.reset_index(drop=True), geometry=flat, crs=frame.crs)


def _as_features(frame: "GeoDataFrame", name: str) -> list[Feature]:
    table, lonlat = (
        frame.drop(columns="geometry"),
        _in_lonlat(frame.geometry.to_numpy(), frame.crs, name),
    )
    rows, keys = table.astype(object).where(table.notna(), None).to_numpy(), list(table)
    return [
        Feature(geometry, {k: v for k, v in zip(keys, row, strict=True) if v is not None})
        for geometry, row in zip(lonlat, rows, strict=True)
    ]


def _in_lonlat(geometries: Array, crs: CRS | None, name: str) -> Array:
    if crs:
        to_lonlat = Transformer.from_crs(crs, 4326, always_xy=True)
        geometries = shapely.transform(geometries, to_lonlat.transform, interleaved=False)
    if not (np.abs(shapely.get_coordinates(geometries)) <= [180, 90]).all():
        if crs and crs.is_projected:
            raise InputError(
                f"{name} has coordinates that do not fit its CRS; assign the right one."
            )
        raise InputError(
            f"{name} has coordinates that are not longitude then latitude; export it in EPSG:4326."
        )
    return geometries


def features_of(document: Any, name: str, limits: Limits = PLAN_LIMITS) -> list[Feature]:
    """The features of a collection or a lone feature, honouring the older `crs` member."""
    match document:
        case {"type": "FeatureCollection", "features": list(items)}:
            pass
        case {"type": "Feature"}:
            items = [document]
        case _:
            raise InputError(f"{name} holds no GeoJSON features; save it as a FeatureCollection.")
    limits.check(name, len(items))
    geometries = np.array([_geometry(item) for item in items], object)
    limits.check(name, vertices=shapely.get_num_coordinates(geometries).sum())
    crs = _named_crs(document["crs"], name) if document.get("crs") else None
    return [
        Feature(geometry, _properties(item), str(item.get("id", "")) if geometry else "")
        for geometry, item in zip(_in_lonlat(geometries, crs, name), items, strict=True)
    ]


def _geometry(item: Any) -> BaseGeometry | None:
    try:
        with np.errstate(invalid="ignore"):
            geometry = shapely.force_2d(shape(item["geometry"]))
    except (ShapelyError, AttributeError, LookupError, TypeError, ValueError):
        return None
    return geometry if np.isfinite(shapely.get_coordinates(geometry)).all() else None


def _properties(item: Any) -> dict[str, Any]:
    match item:
        case {"properties": dict(properties)}:
            return {key.strip().lower(): value for key, value in properties.items()}
    return {}


def _named_crs(member: Any, name: str) -> CRS:
    try:
        return CRS(member["properties"]["name"])
    except (CRSError, KeyError, TypeError) as error:
        raise InputError(
            f"{name} names a CRS that is not known; export it in EPSG:4326."
        ) from error
