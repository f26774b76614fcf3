"""What `heatcore train forecast` and `heatcore evaluate forecast|krige` do.

`data` is the data folder, or one network's own folder with observations and stations.
"""

import copy
import hashlib
from dataclasses import replace
from pathlib import Path

import pandas as pd

from heatcore.campus.card import model_card
from heatcore.campus.forecaster import Forecaster
from heatcore.campus.network import Network, network_folders, open_folder
from heatcore.campus.quality import check
from heatcore.campus.score_forecast import LEADS, Examiner
from heatcore.campus.score_kriging import score_kriging
from heatcore.campus.train_forecast import train_forecaster
from heatcore.cli.common import resumable
from heatcore.io.errors import InputError
from heatcore.io.files import write_files
from heatcore.io.progress import Progress
from heatcore.models.tables import Table

STEPS, OWN_STEPS = 6000, 500  # for each network of the ensemble
TEST_STATION, TEST_YEAR = "10635579", 2019
TRAINING_SHARE = 0.8  # of a user's record; its end is the test


def _folders(data: Path) -> list[Path]:
    """The first is the one to train on."""
    folders = sorted(network_folders(data), key=lambda folder: not _is_georgia_tech(folder))
    return folders or [data]


def _is_georgia_tech(folder: Path) -> bool:
    return folder.name == "georgia_tech"


def _test_start(network: Network) -> pd.Timestamp:
    return network.readings.time_utc.drop_duplicates().quantile(TRAINING_SHARE).floor("D")


def train(data: Path, out: Path, steps: int | None, seed: int, progress: Progress) -> None:
    """From scratch on Georgia Tech; on any other network, onward from the installed weights."""
    folder, *others = _folders(data)
    network, is_new = open_folder(folder), _is_georgia_tech(folder)
    rows, steps = network.readings, steps or (STEPS if is_new else OWN_STEPS)
    if is_new:
        model = Forecaster.fresh(seed)
        rows = rows[(rows.station_id != TEST_STATION) & (rows.time_utc.dt.year < TEST_YEAR)]
        trained_on = (
            f"Trained on Georgia Tech's sound readings before {TEST_YEAR}, without station "
            f"{TEST_STATION} even as a neighbour.\n"
            "Settings were chosen on days of those years that were then kept out."
        )
    else:
        model, end = copy.deepcopy(Forecaster.installed()), _test_start(network)
        examiner, rows = Examiner(network), rows[rows.time_utc < end]
        later = examiner.origins(network.record.times >= end)
        model.facts["trained_until"] = dict.fromkeys(network.stations.ids, end.isoformat())
        trained_on = (
            f"The installed weights, further trained on {folder.name} before {end:%Y-%m-%d}."
        )
    if rows.empty:
        raise InputError(f"{folder} has too few days of readings to train on; give ten or more.")
    record = check(rows).record
    job = [model.NAME, model.digest, hashlib.sha256(record.values.tobytes()).hexdigest()]
    with resumable(out, job, steps, seed, progress) as run:
        train_forecaster(model, record, network.stations.pick(record.stations), run, is_new)
        model.save(out)
    if is_new:
        scores = _scores(model, [folder, *others], progress)
    else:
        models = {"these weights": model, "the weights it started from": Forecaster.installed()}
        scores = [
            examiner.table(each, later, f"From {end:%Y-%m-%d} on, with {name}")
            for name, each in models.items()
        ]
    card = model_card(model, trained_on, steps, seed, "\n\n".join(map(str, scores)))
    write_files(out, {f"{model.NAME}.md": card.encode()})


def _scores(model: Forecaster, folders: list[Path], progress: Progress) -> list[Table]:
    tables = []
    for index, folder in enumerate(folders):
        progress(index / len(folders), f"Scoring on {folder.name}")
        examiner = Examiner(open_folder(folder))
        times = examiner.network.record.times
        if not _is_georgia_tech(folder):
            seen, about = model.facts.get("trained_until", {}), f"{folder.name}, all stations"
            end = max(seen.get(each, "") for each in examiner.network.stations.ids)
            origins = examiner.origins(times >= end if end else True)
            tables.append(
                examiner.table(model, origins, about + f", from {end[:10]} on" * bool(end))
            )
            continue
        test = examiner.origins(times.year == TEST_YEAR, TEST_STATION)
        paper = examiner.origins(
            (times.year != 2018) & times.month.isin(range(4, 10)), TEST_STATION
        )
        about_paper = (
            "The paper's subset of that station: April to September without 2018, so that other "
            "stations' readings of most of these days were trained on"
        )
        tables += [
            examiner.table(
                model, test, f"Station {TEST_STATION} in {TEST_YEAR}, neither trained on"
            ),
            examiner.table(model, test, "The same, without the other stations", alone=True),
            examiner.rolled_table(model, test),
            examiner.table(model, paper, about_paper, LEADS[:1]),
            examiner.importance(model, test),
        ]
    return tables


def evaluate_forecast(data: Path, progress: Progress) -> str:
    return "\n\n".join(map(str, _scores(Forecaster.installed(), _folders(data), progress)))


def evaluate_krige(data: Path, progress: Progress) -> str:
    tables = []
    for folder in _folders(data):
        table = score_kriging(open_folder(folder), progress=progress)
        tables.append(replace(table, caption=f"{folder.name}: {table.caption}"))
    return "\n\n".join(map(str, tables))
