"""Plans: what is drawn where, read from GIS files and written as GeoJSON."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

import shapely
from shapely.geometry import mapping
from shapely.geometry.base import BaseGeometry

from heatcore.io.errors import InputError
from heatcore.io.files import Source, source_name
from heatcore.io.geometry import circle, polygons_of, strip
from heatcore.io.vector import Feature, features_of, read_features
from heatcore.whatif.measures import KEEP_CLEAR, LABELS

FORMS = ("polygon", "rectangle", "circle")
MAX_RADIUS_M = 100_000
MAX_WIDTH_M = 1_000
AVENUE_M = 20.0  # for a line of trees or paving that comes with no width
_SPACING = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")  # with control codes, which terminals obey
_SPELLINGS = {name.rstrip("s"): kind for kind in LABELS for name in (kind, LABELS[kind].lower())}


@dataclass(frozen=True)
class Shape:
    kind: str
    geometry: BaseGeometry  # valid polygons in longitude and latitude
    name: str
    intensity: float = 1.0
    form: str = "polygon"  # which handles the editor gives it
    line: BaseGeometry | None = None  # the middle of an avenue, whose outline is `geometry`
    width_m: float | None = None
    id: str = field(default="", compare=False)  # in a workspace; each edit makes a new one

    def feature(self) -> dict[str, Any]:
        keys = ("kind", "name", "intensity", "width_m" if self.line else "form")
        feature = {
            "type": "Feature",
            "properties": {key: getattr(self, key) for key in keys},
            "geometry": mapping(self.line or self.geometry),
        }
        return feature | {"id": self.id} if self.id else feature


@dataclass(frozen=True)
class Plan:
    """Later shapes lie on top. `notes` say what was repaired or left out."""

    shapes: tuple[Shape, ...] = ()
    source: str = "The plan"
    notes: tuple[str, ...] = ()
    keep_clear: tuple[Shape, ...] = ()  # these change nothing; the placement search avoids them

    def features(self) -> list[dict[str, Any]]:
        return [shape.feature() for shape in (*self.keep_clear, *self.shapes)]

    def geojson(self) -> bytes:
        features = [{k: v for k, v in each.items() if k != "id"} for each in self.features()]
        return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def read_plan(source: Source, *, skip_bad: bool = False, kind: str | None = None) -> Plan:
    """Read a plan from a path or an open binary file; docs/formats.md gives the formats.

    A shape that cannot be understood is an error, since results without it would pass for the
    whole plan's. With `skip_bad` it is left out and named in the plan's notes. `kind` is given
    to shapes that have none.
    """
    return plan_of(read_features(source), source_name(source), skip_bad, kind)


def read_keep_clear(source: Source) -> tuple[Shape, ...]:
    """Every shape in a file as an area to keep clear, whatever its own kind."""
    wanted = ("name", "width_m", "width", "radius_m", "radius")
    features = [
        Feature(
            each.geometry, {key: each.properties[key] for key in wanted if key in each.properties}
        )
        for each in read_features(source)
    ]
    return plan_of(features, source_name(source), usual_kind=KEEP_CLEAR).keep_clear


def parse_plan(document: Any, source: str, *, skip_bad: bool = False) -> Plan:
    return plan_of(features_of(document, source), source, skip_bad)


def one_line(text: object) -> str:
    return "" if text is None else _SPACING.sub(" ", normalize("NFC", str(text))).strip()


def file_stem(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)[:60].strip("_-") or "plan"


def plan_of(
    features: Iterable[Feature], source: str, skip_bad: bool = False, usual_kind: str | None = None
) -> Plan:
    shapes, notes, counts = [], [], Counter[str]()
    for number, feature in enumerate(features, 1):
        name = one_line(feature.properties.get("name"))
        try:
            kind = _kind(one_line(feature.properties.get("kind")) or usual_kind)
            intensity, width_m = _intensity(feature), _width_m(feature, kind)
            geometry, form = _outline(feature, width_m)
        except InputError as fault:
            which = f"shape {number} ({name})" if name else f"shape {number}"
            if not skip_bad:
                raise InputError(f"In {source}, {which} {fault}.") from None
            notes.append(f"Left out: {which} {fault}.")
            continue
        counts[kind] += 1
        name = name or f"{LABELS[kind]} {counts[kind]}"
        if not geometry.is_valid:
            notes.append(
                f"{name} crossed itself; all the ground that its outline encloses is used."
            )
        if width_m and not _given_width(feature):
            notes.append(f"{name} is a line with no width_m, so it is taken as {width_m:g} m wide.")
        line = feature.geometry if width_m else None
        shapes.append(
            Shape(kind, _repaired(geometry), name, intensity, form, line, width_m, feature.id)
        )
    clear = tuple(shape for shape in shapes if shape.kind == KEEP_CLEAR)
    return Plan(
        tuple(shape for shape in shapes if shape.kind != KEEP_CLEAR), source, tuple(notes), clear
    )


def kind_named(text: str) -> str | None:
    """`Cool roofs`, `cool-roof` and `cool_roof` are one kind."""
    words = " ".join(re.findall("[a-z]+", text.lower())).rstrip("s")
    return _SPELLINGS.get(words) or _SPELLINGS.get(words.replace(" ", "_"))


def _kind(given: str | None) -> str:
    if kind := kind_named(given or ""):
        return kind
    fault = f"has the kind {given!r}, which is not simulated" if given else "has no kind"
    raise InputError(
        f"{fault}; set its kind to lake, park, trees, cool_roof, green_roof, buildings or paving"
    )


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


def _given_width(feature: Feature) -> str:
    return one_line(feature.properties.get("width_m")) or one_line(feature.properties.get("width"))


def _width_m(feature: Feature, kind: str) -> float | None:
    """None for all but lines."""
    if not (feature.geometry and feature.geometry.geom_type.endswith("LineString")):
        return None
    if not (given := _given_width(feature)):
        if kind in ("trees", "paving"):
            return AVENUE_M
        raise InputError("is a line, which encloses no ground; give it width_m, or draw an area")
    width_m = _number(given.replace(",", ".").removesuffix("m"))
    if not 0 < width_m <= MAX_WIDTH_M:
        raise InputError(f"has the width {given!r}; give metres, up to {MAX_WIDTH_M:,}")
    return width_m


def _outline(feature: Feature, width_m: float | None) -> tuple[BaseGeometry, str]:
    geometry, properties = feature.geometry, feature.properties
    if geometry is None or geometry.is_empty:
        raise InputError("has no readable geometry; draw it again or delete it")
    if geometry.geom_type == "Point":
        radius_m = _number(properties.get("radius_m", properties.get("radius")))
        if not 0 < radius_m <= MAX_RADIUS_M:
            raise InputError("is a point with no usable radius; give it radius_m, or draw an area")
        return circle(geometry.x, geometry.y, radius_m), "circle"
    if width_m:
        geometry = strip(geometry, width_m)
    if _repaired(geometry).is_empty:
        raise InputError("encloses no ground; draw it as an area")
    form = properties.get("form")
    return geometry, "line" if width_m else form if form in FORMS else "polygon"


def _repaired(geometry: BaseGeometry) -> BaseGeometry:
    areas = polygons_of(geometry)
    if not areas.is_valid:
        areas = polygons_of(shapely.make_valid(areas, method="structure", keep_collapsed=False))
    return areas.geoms[0] if len(areas.geoms) == 1 else areas
