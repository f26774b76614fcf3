"""Plans: what is drawn where, read from and written as GeoJSON."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import shapely
from shapely.geometry import mapping
from shapely.geometry.base import BaseGeometry

from heatcore.io.errors import InputError
from heatcore.io.raster import Source, source_name
from heatcore.io.vector import Feature, circle, features_of, polygons_of, read_json
from heatcore.scene.examples import KINDS

FORMS = ("polygon", "rectangle", "circle")
MAX_RADIUS_M = 100_000
_SPACING = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")  # with control codes, which terminals obey
_SPELLINGS = {"lakes": "lake", "parks": "park", "building": "buildings"}


@dataclass(frozen=True)
class Shape:
    kind: str
    geometry: BaseGeometry  # valid polygons in longitude and latitude
    name: str
    intensity: float = 1.0
    form: str = "polygon"  # which handles the editor gives it

    def feature(self) -> dict[str, Any]:
        return {
            "type": "Feature",
            "properties": {
                key: getattr(self, key) for key in ("kind", "name", "intensity", "form")
            },
            "geometry": mapping(self.geometry),
        }


@dataclass(frozen=True)
class Plan:
    """Later shapes lie on top. `notes` say what was repaired or left out."""

    shapes: tuple[Shape, ...] = ()
    source: str = "The plan"
    notes: tuple[str, ...] = ()

    def geojson(self) -> bytes:
        features = [shape.feature() for shape in self.shapes]
        return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def read_plan(source: Source, *, skip_bad: bool = False) -> Plan:
    """Read a GeoJSON plan from a path or an open binary file; docs/formats.md gives the format.

    A shape that cannot be understood is an error, since results without it would pass for the
    whole plan's. With `skip_bad` it is left out and named in the plan's notes.
    """
    return parse_plan(read_json(source), source_name(source), skip_bad=skip_bad)


def parse_plan(document: Any, source: str, *, skip_bad: bool = False) -> Plan:
    shapes, notes, counts = [], [], Counter[str]()
    for number, feature in enumerate(features_of(document, source), 1):
        given_name = feature.properties.get("name")
        name = "" if given_name is None else _SPACING.sub(" ", str(given_name)).strip()
        try:
            kind, intensity = _kind(feature), _intensity(feature)
            geometry, form = _outline(feature)
        except InputError as fault:
            which = f"shape {number} ({name})" if name else f"shape {number}"
            if not skip_bad:
                raise InputError(f"In {source}, {which} {fault}.") from None
            notes.append(f"Left out: {which} {fault}.")
            continue
        counts[kind] += 1
        name = name or f"{kind.capitalize()} {counts[kind]}"
        if not geometry.is_valid:
            notes.append(
                f"{name} crossed itself; all the ground that its outline encloses is used."
            )
        shapes.append(Shape(kind, _repaired(geometry), name, intensity, form))
    return Plan(tuple(shapes), source, tuple(notes))


def _kind(feature: Feature) -> str:
    given = feature.properties.get("kind")
    kind = str(given).strip().lower()
    kind = _SPELLINGS.get(kind, kind)
    if kind not in KINDS:
        fault = (
            "has no kind" if given is None else f"has the kind {given!r}, which is not simulated"
        )
        raise InputError(f"{fault}; set its kind to lake, park or buildings")
    return kind


def _number(value: Any) -> float:
    """NaN if it is none. Attribute tables often hold numbers as text, such as 50%."""
    text = str(value).strip()
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return float("nan")


def _intensity(feature: Feature) -> float:
    given = feature.properties.get("intensity")
    intensity = 1.0 if given in (None, "") else _number(str(given).replace(",", "."))
    if not 0 <= intensity <= 1:
        raise InputError(f"has the intensity {given!r}; give a share from 0 to 1")
    return intensity


def _outline(feature: Feature) -> tuple[BaseGeometry, str]:
    geometry, properties = feature.geometry, feature.properties
    if geometry is None or geometry.is_empty:
        raise InputError("has no readable geometry; draw it again or delete it")
    if geometry.geom_type == "Point":
        radius_m = _number(properties.get("radius_m", properties.get("radius")))
        if not 0 < radius_m <= MAX_RADIUS_M:
            raise InputError("is a point with no usable radius; give it radius_m, or draw an area")
        return circle(geometry.x, geometry.y, radius_m), "circle"
    if _repaired(geometry).is_empty:
        raise InputError("encloses no ground; draw it as an area")
    form = properties.get("form")
    return geometry, form if form in FORMS else "polygon"


def _repaired(geometry: BaseGeometry) -> BaseGeometry:
    areas = polygons_of(geometry)
    if not areas.is_valid:
        areas = polygons_of(shapely.make_valid(areas, method="structure", keep_collapsed=False))
    return areas.geoms[0] if len(areas.geoms) == 1 else areas
