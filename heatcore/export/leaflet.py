"""Leaflet from its installed package, so that no map needs the internet."""

from pathlib import Path

from xstatic.pkg import leaflet

SCRIPT = Path(leaflet.BASE_DIR, "leaflet.js").read_text("utf-8").split("//# sourceMappingURL")[0]
STYLE = Path(leaflet.BASE_DIR, "leaflet.css").read_text("utf-8")
