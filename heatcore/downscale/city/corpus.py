"""The sites behind the shipped weights, and the part that each plays."""

from dataclasses import dataclass
from pathlib import Path

from heatcore.downscale.city.frames import Reading
from heatcore.downscale.city.sites import Site, classified_site, folder_site
from heatcore.io.errors import InputError

VALIDATION, TEST, TRANSFER = "ams_marineterrein", "ams_oost", "gothenburg"
_DUTCH = Reading(crs="EPSG:28992")


@dataclass(frozen=True)
class Corpus:
    """The `lidar` folder of the data. Sites are read when they are asked for."""

    folder: Path

    @classmethod
    def open(cls, data: Path) -> "Corpus":
        for name in (VALIDATION, TEST, TRANSFER):
            if not (data / "lidar" / name / "dsm.tif").is_file():
                raise InputError(
                    f"{data} has no lidar/{name}/dsm.tif; see docs/footprints.md for the layout, "
                    "or use `heatcore tune footprints` for a city of your own."
                )
        return cls(data / "lidar")

    def fingerprint(self) -> list[tuple[str, int]]:
        return [(str(path), path.stat().st_size) for path in sorted(self.folder.glob("*/*"))]

    def site(self, name: str) -> Site:
        return folder_site(self.folder / name)

    def training(self) -> list[Site]:
        """Every site with outlines that has no other part, and Delft's classified points."""
        names = {path.parent.name for path in self.folder.glob("*/buildings*")}
        sites = [self.site(name) for name in sorted(names - {VALIDATION, TEST, TRANSFER})]
        delft = sorted(self.folder.glob("laz/delft*.laz"))
        return sites + ([classified_site("delft", delft, _DUTCH)] if delft else [])

    def test_tiles(self) -> list[Site]:
        """Amsterdam's classified point tiles, which no network learns."""
        tiles = sorted(self.folder.glob("laz/ams*.laz"))
        return [classified_site(tile.stem, [tile], _DUTCH) for tile in tiles]
