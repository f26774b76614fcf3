"""What `heatcore train subgrid` and `heatcore evaluate subgrid` do.

`data` is the data folder, or one study's own folder.
"""

from dataclasses import asdict
from pathlib import Path

from heatcore.cli.common import resumable
from heatcore.io.errors import InputError
from heatcore.io.files import write_files
from heatcore.io.progress import Progress
from heatcore.models.training import Run
from heatcore.subgrid.card import model_card, score_tables
from heatcore.subgrid.city import has_learnt
from heatcore.subgrid.model import SubgridModel
from heatcore.subgrid.scoring import score, transfers
from heatcore.subgrid.study import Study, open_study, study_folders
from heatcore.subgrid.train import OWN_STEPS, STEPS, fingerprint, train_model


def _studies(data: Path) -> list[Study]:
    studies = [each for each in map(open_study, study_folders(data) or [data]) if each.targets]
    if not studies:
        raise InputError(
            f"{data} has no study with temperatures; add a Heat Watch download to one."
        )
    return studies


def train(data: Path, out: Path, steps: int | None, seed: int, progress: Progress) -> None:
    studies, steps = _studies(data), steps or STEPS
    job = [SubgridModel.NAME, *map(fingerprint, studies)]
    with resumable(out, job, steps, seed, progress) as run:
        model = train_model(studies, run)
        model.facts["scores"] = [asdict(score(model, each, True, progress)) for each in studies]
        others = transfers(studies, Run(min(steps, OWN_STEPS), seed, progress))
        model.facts["transfers"] = [asdict(each) for each in others]
        card = model_card(model, steps, seed).encode()
        write_files(out, {f"{model.NAME}.safetensors": model.content(), f"{model.NAME}.md": card})


def evaluate(data: Path, progress: Progress) -> str:
    """A study that the installed model has not learnt gets one of its own first."""
    studies, run, scores = _studies(data), Run(OWN_STEPS, 0, progress), []
    for study in studies:
        model = SubgridModel.installed()
        model = model if has_learnt(model, study) else train_model([study], run)
        scores.append(score(model, study, True, progress))
    return "\n\n".join(map(str, score_tables(scores, transfers(studies, run))))
