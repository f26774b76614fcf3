"""Training the fully convolutional model on the training subgrids of one city or several."""

import hashlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from heatcore.models.devices import device_of
from heatcore.models.training import Run
from heatcore.scene.filters import block_mean
from heatcore.subgrid.context import STEP, Context
from heatcore.subgrid.layers import Role, roles
from heatcore.subgrid.model import SubgridModel
from heatcore.subgrid.study import Study

STEPS, OWN_STEPS = 5000, 2000
BATCH, RATE = 256, 6e-3
NOISE = 0.33  # added to every input, in standard deviations
LOCAL_SHARE = 0.6
DROP_LOCAL, DROP_GENERAL = 0.03, 0.3  # the chance that a layer is hidden from a cell
MOST_CELLS = 150_000  # for each map


def fingerprint(study: Study) -> str:
    """Of the study's temperatures, to tell whether a model has learnt these very ones."""
    digest = hashlib.sha256(repr(list(study.layers.values)).encode())
    for time, target in study.targets.items():
        cells = np.isfinite(target.air_c)
        mean_c = target.air_c[cells].mean(dtype=float)
        digest.update(f"{time} {cells.sum()} {mean_c:.2f} {target.reference_c:.1f}".encode())
    return digest.hexdigest()[:16]


def train_model(
    studies: Sequence[Study], run: Run, using: Sequence[Role] = (Role.TRAINING, Role.VALIDATION)
) -> SubgridModel:
    """Held-out subgrids give no temperature to it, and each map weighs the same."""
    model, maps = SubgridModel.fresh(run.seed), [(s, t) for s in studies for t in s.targets]
    references_c = [study.targets[time].reference_c for study, time in maps]
    model.facts = {
        "times": list(dict.fromkeys(time for _, time in maps)),
        "references_c": [min(references_c), max(references_c)],
        "cities": [
            {"name": s.name, "lonlat": s.layers.grid.centre_lonlat, "fingerprint": fingerprint(s)}
            for s in studies
        ],
    }
    features, excess_k, present, conditions = [], [], [], []
    for study, time in maps:
        target, context = study.targets[time], Context(study.layers)
        allowed = np.isin(roles(study.layers.grid), using)
        air_c = block_mean(np.where(allowed, target.air_c, np.nan), STEP)
        known = np.isfinite(air_c)
        known &= np.random.default_rng(run.seed).random(known.shape) < MOST_CELLS / known.sum()
        features.append(context.at(known))
        excess_k.append(air_c[known] - target.reference_c)
        present.append(context.present)
        conditions.append(model.conditions(time, target.reference_c))

    on = device_of(model)
    counts = torch.tensor([len(each) for each in excess_k])
    x, y, has = (
        torch.from_numpy(each).float().to(on)
        for each in (np.concatenate(features), np.concatenate(excess_k), np.array(present))
    )
    _fit_ranges(model, x)
    x, when, members = model.scaled(x), torch.stack(conditions).to(on), model.settings["members"]
    model.biases[-1].data.fill_(y.mean())
    noise = NOISE * torch.randn(8192, *x.shape[1:], generator=torch.Generator().manual_seed(0)).to(
        on
    )

    def loss(random: torch.Generator) -> Tensor:
        def lots(*shape: int) -> Tensor:
            return torch.rand(members, BATCH, *shape, generator=random)

        which = (lots() * len(counts)).long()
        cell = (counts.cumsum(0) - counts)[which] + (lots() * counts[which]).long()
        local = (lots(1) < LOCAL_SHARE).to(on)
        kept = lots(has.shape[1]).to(on) > torch.where(local, DROP_LOCAL, DROP_GENERAL)
        inputs = x[cell] + noise[(lots() * len(noise)).long()]  # drawing it anew takes longer
        return (
            (model(inputs, has[which] * kept, local.float(), when[which]) - y[cell]).square().mean()
        )

    run.fit(model, [{"params": list(model.parameters()), "lr": RATE}], loss, "Training the model")
    return model


def _fit_ranges(model: SubgridModel, features: Tensor) -> None:
    """They stay NaN for a layer that no city has, or that never varies."""
    model.middle = features.nanmean(0)
    spread = (features - model.middle).square().nanmean(0).sqrt()
    learnt = spread[:, :1] > 1e-6
    model.spread = spread.clamp(min=1e-6)
    model.low = torch.where(learnt, features.nan_to_num(torch.inf).amin(0), torch.nan)
    model.high = torch.where(learnt, features.nan_to_num(-torch.inf).amax(0), torch.nan)
