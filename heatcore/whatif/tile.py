"""A scene made ready to draw on: the fitted model and the "before", each worked out once."""

import threading
from collections import OrderedDict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from heatcore.io.grid import Array
from heatcore.io.progress import Progress, quiet
from heatcore.models.air import AirModel, air_conditions, scene_metadata
from heatcore.models.air_maps import Surface
from heatcore.models.surface import SurfaceModel, noise_field
from heatcore.models.surface_fit import SurfaceFit
from heatcore.scene.optics import Stretch
from heatcore.scene.scene import Scene
from heatcore.whatif.paint import Painter

TILES_IN_MEMORY = 4


@dataclass(frozen=True, eq=False)
class Before:
    """The unedited tile for one seed. Every array is finite, also where the tile has no data."""

    noise: Array
    lst_c: Array  # observed where it was, else generated
    residual_k: Array  # observed minus generated
    green_lst_c: float
    air_anomaly_k: Array


class Tile:
    """All arrays are on the grid of `ground`: the scene at the scale that the models know."""

    def __init__(
        self,
        scene: Scene,
        progress: Progress = quiet,
        surface: SurfaceModel | None = None,
        air: AirModel | None = None,
    ) -> None:
        """The models are the installed ones, unless others are given."""
        progress(0.0, "Finding water, woods and buildings")
        self.ground = ground = scene.at_model_scale
        surface, self.air = surface or SurfaceModel.installed(), air or AirModel.installed()
        self.weights = {"lst": surface.digest, "air": self.air.digest}
        self.fit = SurfaceFit(ground, surface, lambda done, doing: progress(0.85 * done, doing))
        self.levels, self.cover, self.spread_k = self.fit.levels, self.fit.cover, self.fit.spread_k
        self.stretch = Stretch.of(ground)
        self.painter = Painter(ground, self.levels, self.cover)
        self.metadata = scene_metadata(ground)
        self.before = lru_cache(maxsize=2)(self._before)

    @property
    def evidence(self) -> str:
        """What the surface model has to go on here, which decides how wide its ranges are."""
        if self.ground.lst_c is not None:
            return "thermal"
        return "infrared" if self.ground.has_infrared else "rgb"

    def range_k(self, kind: str) -> float:
        """Half the 80% range of the surface change where all the ground is made into `kind`."""
        return float(self.fit.model.facts["ranges"][self.evidence][kind]) * self.spread_k

    def generate_lst_c(self, band_sets: list[Array], noise: Array) -> Array:
        return self.fit.generate_c(band_sets, noise)

    def predict_air_k(self, states: list[tuple[Array, Array]]) -> Array:
        """Air anomalies for pairs of (surface excess over the greenest land, optical bands)."""
        conditions = np.stack([air_conditions(*state, self.levels) for state in states])
        return self.air.predict(conditions, self.metadata)

    def _before(self, seed: int) -> Before:
        today, noise = Surface.of_fit(self.fit, seed), noise_field(self.ground.grid.shape, seed)
        residual_k = today.lst_c - self.fit.today_c(seed)
        return Before(noise, today.lst_c, residual_k, today.green_lst_c, today.anomaly_k(self.air))


_tiles: OrderedDict[str, Tile] = OrderedDict()
_tiles_lock = threading.Lock()
_fitting = threading.Lock()  # one fit at a time, and no tile fitted twice


def _cached(key: str) -> Tile | None:
    with _tiles_lock:
        if key in _tiles:
            _tiles.move_to_end(key)
        return _tiles.get(key)


def prepare(
    scene: Scene, seed: int = 0, progress: Progress = quiet, air_model: AirModel | None = None
) -> Tile:
    """The scene's tile, fitted on first use. `progress` is only called while there is work."""
    air = air_model or AirModel.installed()
    key = f"{scene.digest}-{SurfaceModel.installed().digest}-{air.digest}"
    if tile := _cached(key):
        return tile
    with _fitting:
        if not (tile := _cached(key)):
            tile = Tile(scene, progress, air=air)
            progress(0.85, "Mapping today's surface and air")
            tile.before(seed)
            with _tiles_lock:
                _tiles[key] = tile
                if len(_tiles) > TILES_IN_MEMORY:
                    _tiles.popitem(last=False)
    return tile
