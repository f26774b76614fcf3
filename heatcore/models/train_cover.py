"""Training the cover model on labels that the infrared rules give."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from heatcore.io.grid import Array
from heatcore.models.corpus import jitter_colour, readings, views
from heatcore.models.cover import CoverModel
from heatcore.models.devices import device_of
from heatcore.models.training import Crops, Run, masked_mean
from heatcore.scene.cover import infrared_cover
from heatcore.scene.examples import KINDS, typical_patches
from heatcore.scene.filters import fill_nearest
from heatcore.scene.optics import Levels
from heatcore.scene.scene import Scene

BATCH, SIDE_CELLS = 24, 64


def train_cover(model: CoverModel, scenes: Sequence[Scene], run: Run) -> None:
    stacks, chances = [], []
    for _, view, weight in views([scene for scene in scenes if scene.has_infrared]):
        cover = infrared_cover(view)
        shore = cover.shore
        chance = view.valid / view.valid.sum() + 0.4 * shore / max(shore.sum(), 500)
        labels = fill_nearest(np.stack([cover.water, cover.green]))
        for normalised, _, share in readings(view, cover):
            stacks.append(np.concatenate([normalised[:3], labels, [view.valid]]))
            chances.append(chance * weight * share)
    crops = Crops(stacks, chances, device_of(model))

    def loss(random: torch.Generator) -> Tensor:
        rgb, labels, known = crops.draw(BATCH, SIDE_CELLS, random)[0].split([3, 2, 1], 1)
        logits = model(jitter_colour(rgb, random))
        errors = functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
        return masked_mean(errors, known)

    groups = [{"params": list(model.parameters()), "lr": 2e-3, "weight_decay": 0.1}]
    run.fit(model, groups, loss, "Training the cover model")
    model.facts["spectra"] = learn_spectra(scenes)


def learn_spectra(scenes: Sequence[Scene]) -> dict[str, dict[str, list]]:
    """Each kind's normalised mean and covariance, for tiles with none to paint with."""
    found: dict[str, list[Array]] = {kind: [] for kind in KINDS}
    for scene in scenes:
        if scene.has_infrared:
            cover, normalised = infrared_cover(scene), Levels.of(scene).normalise(scene.bands)
            for kind, pixel_sets in found.items():
                patches = typical_patches(kind, normalised, cover, scene.grid.cell_m)
                if patches is not None:
                    pixel_sets.append(patches.swapaxes(0, 1).reshape(len(normalised), -1))
    return {
        kind: {
            "mean": np.median([pixels.mean(1) for pixels in pixel_sets], 0).tolist(),
            "covariance": np.mean([np.cov(pixels) for pixels in pixel_sets], 0).tolist(),
        }
        for kind, pixel_sets in found.items()
    }
