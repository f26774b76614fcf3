"""The fully convolutional model: fixed wide filters, then an ensemble of 1 × 1 convolutions."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from heatcore.io.errors import InputError
from heatcore.io.grid import EARTH, Array, Grid, Window
from heatcore.io.units import TimeOfDay
from heatcore.models.devices import device_of
from heatcore.models.store import StoredModel
from heatcore.scene.filters import enlarge
from heatcore.subgrid.context import NEAR_M, PER_LAYER, STEP, Context
from heatcore.subgrid.layers import TITLES, Layers

SHAPE = (len(TITLES), PER_LAYER)
CONDITIONS = len(TimeOfDay) + 1
REFERENCE_SPAN_K = 10.0
RANGE_FEATURE = len(NEAR_M) - 1  # the trained range is judged on the 120 m blur
GENERAL = len(NEAR_M) + 2  # the features read in any city: the blurs up to 500 m
SAME_CITY_M = 3000


@dataclass(frozen=True, eq=False)
class Prediction:
    """`excess_k` is the air's warmth over the rural reference; NaN on water and unknown ground."""

    excess_k: Array
    outside: Array  # cells whose surroundings are outside the trained range
    outside_by_layer: dict[str, float]  # shares of the land


class SubgridModel(StoredModel):
    """Slopes, the widest blurs and elevation tell where in a city a cell lies, which holds only for
    that city and its day's wind. So they are read only in `local` mode, for a city trained on.
    """

    NAME = "subgrid"
    middle: Tensor
    spread: Tensor
    low: Tensor
    high: Tensor

    def __init__(self, members: int = 6, width: int = 96) -> None:
        super().__init__(members=members, width=width)
        sizes = [SHAPE[0] * (SHAPE[1] + 1) + 1 + CONDITIONS, width, width, 1]
        self.weights = nn.ParameterList(
            (torch.rand(members, inputs, outputs) * 2 - 1) / inputs**0.5
            for inputs, outputs in pairwise(sizes)
        )
        self.biases = nn.ParameterList(torch.zeros(members, 1, size) for size in sizes[1:])
        for name in ("middle", "spread", "low", "high"):
            self.register_buffer(name, torch.full(SHAPE, torch.nan))

    @property
    def times(self) -> list[TimeOfDay]:
        return [TimeOfDay(time) for time in self.facts["times"]]

    @property
    def layers(self) -> list[str]:
        """Those that it has learnt."""
        return [name for name, low in zip(TITLES, self.low[:, 0], strict=True) if low.isfinite()]

    def city_at(self, grid: Grid) -> dict | None:
        """What was recorded of the training city at this place."""
        for city in self.facts["cities"]:
            if EARTH.inv(*grid.centre_lonlat, *city["lonlat"])[2] < SAME_CITY_M:
                return dict(city)
        return None

    def conditions(self, time: TimeOfDay, reference_c: float) -> Tensor:
        """Zeros after training on one time, which leaves the reference a plain offset."""
        if time not in self.times:
            raise InputError(
                f"The model was trained on the {' and '.join(self.times)} only; choose that, or "
                f"train it on a campaign that has the {time}."
            )
        if len(self.times) == 1:
            return torch.zeros(CONDITIONS)
        low_c, high_c = self.facts["references_c"]
        level = (np.clip(reference_c, low_c, high_c) - (low_c + high_c) / 2) / REFERENCE_SPAN_K
        return torch.tensor([*(float(time is each) for each in TimeOfDay), float(level)])

    def scaled(self, features: Tensor) -> Tensor:
        """Held within the trained range, so that a tower cannot run away with the answer."""
        return ((features.clamp(self.low, self.high) - self.middle) / self.spread).nan_to_num_()

    def forward(self, scaled: Tensor, present: Tensor, local: Tensor, conditions: Tensor) -> Tensor:
        """Each member's excess in K, from (members or 1, cells, ...) of each input."""
        seen = torch.where(torch.arange(PER_LAYER, device=local.device) < GENERAL, 1.0, local)
        present = torch.cat([present[..., :-1], present[..., -1:] * local], 2)  # elevation is last
        x = (scaled * present[..., None] * seen[..., None, :]).flatten(2)
        x = torch.cat([x, present, local, conditions], 2)
        for index, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = torch.baddbmm(bias, (x.relu() if index else x).expand(len(weight), -1, -1), weight)
        return x[..., 0]

    @torch.inference_mode()
    def excess_k(self, features: Array, present: Array, local: bool, conditions: Tensor) -> Array:
        """For features of (..., layers, PER_LAYER)."""
        on = device_of(self)
        scaled = self.scaled(torch.from_numpy(features).to(on).reshape(1, -1, *SHAPE))
        usable = torch.from_numpy(present).to(on) & self.low[:, 0].isfinite()
        rest = (usable.float(), torch.tensor([float(local)]), conditions)
        members = self(scaled, *(each.to(on).expand(1, scaled.shape[1], -1) for each in rest))
        return np.asarray(members.mean(0).cpu().numpy().reshape(features.shape[:-2]))

    def beyond(self, features: Array) -> Array:
        """For each layer, whether it is outside the trained range."""
        low, high = (each[:, RANGE_FEATURE].cpu().numpy() for each in (self.low, self.high))
        margin = 0.02 * (high - low)
        values = features[..., RANGE_FEATURE]
        return np.asarray((values < low - margin) | (values > high + margin))

    def predict(
        self,
        layers: Layers,
        time: TimeOfDay,
        reference_c: float,
        local: bool | None = None,
        context: Context | None = None,
    ) -> Prediction:
        conditions, context = self.conditions(time, reference_c), context or Context(layers)
        if not set(layers.values) & set(self.layers) - {"elevation"}:
            raise InputError("The model has learnt none of these layers; add the buildings.")
        local = bool(self.city_at(layers.grid)) if local is None else local
        excess_k = np.zeros(context.shape, np.float32)
        beyond = np.zeros((*context.shape, len(TITLES)), bool)
        for chunk in context.chunks():
            if layers.land[_grown(chunk)].any():
                features = context.features(chunk)
                excess_k[chunk] = self.excess_k(features, context.present, local, conditions)
                beyond[chunk] = self.beyond(features)
        shares = beyond[layers.land[::STEP, ::STEP]].mean(0)
        return Prediction(
            np.where(layers.land, enlarge(excess_k, STEP, layers.grid.shape), np.nan).astype("f4"),
            beyond.any(2).repeat(STEP, 0).repeat(STEP, 1) & layers.land,
            {name: float(share) for name, share in zip(TITLES, shares, strict=True) if share},
        )


def _grown(chunk: Window) -> Window:
    """The 10 m cells that are interpolated from a chunk."""
    rows, cols = (slice(max(0, part.start - 1) * STEP, (part.stop + 1) * STEP) for part in chunk)
    return rows, cols
