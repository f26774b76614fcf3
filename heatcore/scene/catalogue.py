"""Finding and fetching clear warm-season Landsat scenes from the Planetary Computer."""

import hashlib
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import numpy as np
from shapely.geometry import shape

from heatcore.io.errors import InputError
from heatcore.io.files import write_files
from heatcore.io.paths import cache_dir
from heatcore.io.web import CONNECT_S, ServiceError, address, ask, retries
from heatcore.scene.landsat import masks, read_numbers, read_product
from heatcore.scene.places import Area
from heatcore.scene.usgs import Product
from heatcore.scene.weather import afternoon_weather, service_url

URL = "https://planetarycomputer.microsoft.com/api/stac/v1"
COLLECTION = "landsat-c2-l2"
YEARS_BACK = 10
MOST_CLOUD_PCT = 40
PAGE, MOST_ITEMS, MOST_CHECKED, MOST_OFFERED = 100, 300, 12, 6
PAGE_S = 10.0
FILES_CACHED = 100
SCAN_LINES_FAILED = date(2003, 5, 31)  # since then a fifth of each Landsat 7 scene is missing

_ASSETS = {"nir08": "nir", "swir16": "swir1", "lwir11": "thermal", "lwir": "thermal"}
_ASSETS |= {name: name for name in ("blue", "green", "red", "qa_pixel")}
_OFFLINE = "try again later, or use a GeoTIFF or USGS download of your own"


@dataclass(frozen=True)
class Candidate:
    """`hidden_share` is how much of the area is under cloud or has no image."""

    id: str
    time_utc: str
    files: dict[str, str]  # unsigned, as a signature soon expires
    hidden_share: float

    @property
    def product(self) -> Product:
        acquired = datetime.fromisoformat(self.time_utc).astimezone(UTC)
        return Product(self.id, acquired.date(), self.files, acquired)

    @property
    def label(self) -> str:
        day, satellite = self.product.day, self.product.satellite
        return f"{day.day} {day:%B %Y}, Landsat {satellite}, {1 - self.hidden_share:.0%} clear"


def warm_months(lat: float) -> set[int]:
    """Dry heat comes before the summer rains in the subtropics; the tropics are always warm."""
    months = range(6, 9) if abs(lat) >= 35 else range(4, 10) if abs(lat) >= 20 else range(1, 13)
    return {(month + 5) % 12 + 1 if lat < 0 else month for month in months}


def parse_years(text: str) -> tuple[int, int]:
    """`2021`, or `2018-2022`."""
    years = [int(year) for year in re.findall(r"\d+", text)]
    if len(years) not in (1, 2) or not all(1984 <= year <= date.today().year for year in years):
        raise InputError(f"{text!r} is no year or span of years since 1984; write 2018-2022.")
    return min(years), max(years)


def clearest(area: Area, years: tuple[int, int] | None = None) -> list[Candidate]:
    """Warm-season scenes, clearest over the area itself first, and among equals the newest."""
    today, url = date.today(), address("HEATCORE_CATALOGUE_URL", URL)
    if not url:
        raise ServiceError(
            "The Landsat catalogue is off; use a GeoTIFF or USGS download of your own."
        )
    years = years or (today.year - YEARS_BACK, today.year)
    path = _cached(".json", url, area, years, f"{today:%Y-%m}")
    with suppress(OSError, ValueError, TypeError):
        return [Candidate(**each) for each in json.loads(path.read_bytes())]
    found = [each for item in _search(url, area, years) if (each := _candidate(item, area))]
    if not found:
        raise InputError(
            f"The catalogue has no clear warm-season Landsat scene of {area.label} from {years[0]} "
            f"to {years[1]}; try other years, or use a GeoTIFF or USGS download of your own."
        )
    by_day = {each.time_utc[:10]: each for each in reversed(_ranked(found))}
    best = _ranked(list(by_day.values()))[:MOST_CHECKED]
    _signed(best[0].files["qa_pixel"])  # one token serves them all
    with ThreadPoolExecutor(len(best)) as pool:
        checked = [each for each in pool.map(lambda each: _checked(each, area), best) if each]
    if not checked:
        raise ServiceError(f"The catalogue's images cannot be downloaded; {_OFFLINE}.")
    offered = _ranked(checked)[:MOST_OFFERED]
    _keep(path, json.dumps([asdict(each) for each in offered]).encode())
    return offered


def _ranked(found: list[Candidate]) -> list[Candidate]:
    newest_first = sorted(found, key=lambda each: each.time_utc, reverse=True)
    return sorted(newest_first, key=lambda each: round(each.hidden_share, 2))


def _search(url: str, area: Area, years: tuple[int, int]) -> list[dict[str, Any]]:
    from pystac_client import ItemSearch
    from pystac_client.stac_api_io import StacApiIO

    pages = ItemSearch(
        f"{url.rstrip('/')}/search",
        stac_io=StacApiIO(timeout=(CONNECT_S, PAGE_S), max_retries=retries()),
        collections=[COLLECTION],
        intersects={"type": "Point", "coordinates": [area.lon, area.lat]},
        datetime=f"{years[0]}-01-01/{years[1]}-12-31",
        query={"eo:cloud_cover": {"lt": MOST_CLOUD_PCT}},
        sortby=[{"field": "eo:cloud_cover", "direction": "asc"}],  # so a lost page loses the worst
        limit=PAGE,
        max_items=MOST_ITEMS,
    ).pages_as_dicts()
    items: list[dict[str, Any]] = []
    while page := ask("The Landsat catalogue", url, lambda: next(pages, None), PAGE_S, _OFFLINE):
        items += page["features"]
    return items


def _candidate(item: dict[str, Any], area: Area) -> Candidate | None:
    """None for a scene that is out of season, lacks a band or is described wrongly."""
    with suppress(KeyError, TypeError, ValueError, AttributeError, IndexError):
        facts, assets = item["properties"], item["assets"]
        files = {role: assets[name]["href"] for name, role in _ASSETS.items() if name in assets}
        seen = shape(item["geometry"]).intersection(area.outline).area / area.outline.area
        seen *= 1 - facts["eo:cloud_cover"] / 100
        found = Candidate(item["id"], facts["datetime"], files, 1 - seen)
        if found.product.satellite == 7 and found.product.day > SCAN_LINES_FAILED:
            found = replace(found, hidden_share=1 - 0.78 * seen)
        usable = files.keys() == set(_ASSETS.values()) and re.fullmatch(r"\w+", found.id)
        on_the_web = all(href.startswith(("http://", "https://")) for href in files.values())
        if usable and on_the_web and found.product.day.month in warm_months(area.lat):
            return found
    return None


def _checked(found: Candidate, area: Area) -> Candidate | None:
    """The catalogue's cloud cover is for the whole scene, 180 km across."""
    with suppress(InputError):
        quality = read_numbers(_signed(found.files["qa_pixel"]), area)
        clear_cells = (~np.logical_or(*masks(quality.values))).sum()
        cells = round(area.side_m / abs(quality.grid.transform.a)) ** 2
        return replace(found, hidden_share=float(1 - clear_cells / cells))
    return None


def _signed(href: str) -> str:
    import planetary_computer
    from planetary_computer.settings import Settings

    url = Settings.get().sas_url or ""
    return str(
        ask("The token service", url, lambda: planetary_computer.sign(href), PAGE_S, _OFFLINE)
    )


def fetch(found: Candidate, area: Area) -> tuple[bytes, list[str]]:
    """The area as a scene file with the day's weather in its tags, and what went wrong, if any."""
    path = _cached(".tif", found.files, area, service_url())
    with suppress(OSError):
        return path.read_bytes(), []
    signed = {role: _signed(href) for role, href in found.files.items()}
    landsat, tags = read_product(replace(found.product, files=signed), area), {}
    if service_url():
        try:
            tags = afternoon_weather(area.lon, area.lat, found.product.day).tags()
        except ServiceError as error:
            return landsat.geotiff(), [str(error)]
    _keep(path, content := landsat.geotiff(**tags))
    return content, []


def _cached(suffix: str, *key: object) -> Path:
    return (
        cache_dir() / "catalogue" / (hashlib.sha256(repr(key).encode()).hexdigest()[:32] + suffix)
    )


def _keep(path: Path, content: bytes) -> None:
    with suppress(InputError, OSError):  # without a cache the next time is only slower
        write_files(path.parent, {path.name: content})
        for old in sorted(path.parent.glob("[!.]*"), key=os.path.getmtime)[:-FILES_CACHED]:
            old.unlink()
