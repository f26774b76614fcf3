"""An air model for one city, from its own readings or maps, with its score on hidden ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from heatcore.io.air import read_air_map, read_readings
from heatcore.io.errors import InputError
from heatcore.io.heatwatch import read_heat_watch
from heatcore.io.units import TimeOfDay
from heatcore.models.air import AirModel
from heatcore.models.devices import default_device
from heatcore.models.lstat import read_set
from heatcore.models.scoring.air import MEAN, OURS, Fold, score_blocks, score_maps
from heatcore.models.survey import Survey
from heatcore.models.tables import Table
from heatcore.models.train_air import SimulatedAir
from heatcore.models.training import Run
from heatcore.models.tune_air import fine_tuned_air
from heatcore.scene.scene import Scene

STEPS = 150
LEAST_SITES = 12
SHIPPED = "The shipped model"
TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")


@dataclass(frozen=True)
class Evidence:
    """With no `test` surveys, blocks of the one in `train` are hidden for the score."""

    train: Sequence[Survey]
    test: Sequence[Survey]
    time: TimeOfDay
    source: str


def read_evidence(path: Path, scene: Scene | None, time: TimeOfDay | None) -> Evidence:
    """From a set, a Heat Watch download, a map or a table of stations."""
    if found := read_set(path):
        train, test, shown = found
        if time and time != shown:
            raise InputError(f"{path.name} shows the {shown}, not the {time}; leave out the time.")
        return Evidence(train, test, shown, f"UrbClim's simulated air in {path.name}")
    if scene is None:
        raise InputError(f"{path.name} is not a set, so it needs a scene of its city; give one.")
    time = time or TimeOfDay.AFTERNOON
    if path.suffix.lower() in TABLES:
        survey = Survey.of_readings(scene, read_readings(path, scene.grid.centre_lonlat))
    elif path.suffix.lower() in (".tif", ".tiff"):
        survey = Survey.of_map(scene, read_air_map(path), path.name)
    elif (campaign := read_heat_watch(path, time)).traverses:
        survey = Survey.of_readings(scene, campaign.traverses[time])
    else:
        survey = Survey.of_map(scene, campaign.maps[time], path.name)
    if (sites := survey.sites.max() + 1) < LEAST_SITES or not np.ptp(survey.air_c):
        raise InputError(
            f"{path.name} has {sites} places on the scene, and learning needs {LEAST_SITES} with "
            "differing temperatures; give them as stations to the air map instead."
        )
    what = "the map" if survey.is_map else f"{len(survey.air_c):,} readings in"
    return Evidence([survey], [], time, f"{what} {path.name}")


def tune_city(start: AirModel, evidence: Evidence, run: Run) -> tuple[AirModel, Table]:
    train = evidence.train
    scenes = [survey.surface.measured for survey in train[:: len(train) // 5 + 1]]
    simulated = SimulatedAir(scenes, default_device())
    if evidence.test:
        model = fine_tuned_air(start, simulated, train, run, "Learning from the earlier years")
        run.progress(1, "Scoring on the later years")
        table = score_maps(
            model, train, evidence.test, "Air in the later years", "Mean of the test patches."
        )
    else:
        (survey,), hidden = train, train[0].folds == 0
        trial = fine_tuned_air(
            start,
            simulated,
            [survey.subset(~hidden)],
            run.part(0, 2),
            "Learning, with blocks hidden",
        )
        run.progress(0.5, "Scoring on the hidden blocks")
        table = score_blocks(survey, [Fold(hidden, trial)], {SHIPPED: AirModel.installed()})
        errors_k = {row[0]: float(row[1]) for row in table.rows}
        ours_k, before_k, mean_k = errors_k[OURS], errors_k[SHIPPED], errors_k[MEAN]
        verdict = (
            f"On hidden blocks the typical error is {ours_k:.2f} K, against {before_k:.2f} K "
            f"before tuning and {mean_k:.2f} K for the mean."
        )
        useless = " So tuning gained nothing there." * (ours_k >= min(before_k, mean_k))
        table = replace(table, verdict=verdict + useless)
        model = fine_tuned_air(start, simulated, train, run.part(1, 2), "Learning from all blocks")
    model.facts |= {
        "time": evidence.time.value,
        "tuned_on": evidence.source,
        "score": table.verdict,
    }
    model.facts.pop("training", None)
    return model, table
