"""What `heatcore train footprints` and `heatcore evaluate footprints` do."""

from pathlib import Path

from heatcore.cli.common import resumable
from heatcore.downscale.city.card import model_card
from heatcore.downscale.city.corpus import Corpus
from heatcore.downscale.city.model import FootprintModel
from heatcore.downscale.city.recipe import STEPS, best_of_four, evaluation
from heatcore.io.files import write_files
from heatcore.io.progress import Progress


def train(data: Path, out: Path, steps: int | None, seed: int, progress: Progress) -> None:
    corpus, steps, name = Corpus.open(data), steps or STEPS, FootprintModel.NAME
    with resumable(out, [name, corpus.fingerprint()], steps, seed, progress) as run:
        best_of_four(corpus, run).save(out)
    model = FootprintModel.load(out / f"{name}.safetensors")  # scored as stored, in half precision
    card = model_card(model, evaluation(model, corpus, progress), steps, seed)
    write_files(out, {f"{name}.md": card.encode()})


def evaluate(data: Path, progress: Progress) -> str:
    tables = evaluation(FootprintModel.installed(), Corpus.open(data), progress)
    return "\n\n".join(map(str, tables))
