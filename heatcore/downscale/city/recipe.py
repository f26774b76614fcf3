"""How the shipped model is made and scored: four networks, a choice, and sites kept back."""

from dataclasses import asdict

from heatcore.downscale.city.corpus import TEST, VALIDATION, Corpus
from heatcore.downscale.city.model import FootprintModel
from heatcore.downscale.city.networks import PAPER, SMALL
from heatcore.downscale.city.scoring import BASELINE, Score, baseline, score, score_table
from heatcore.downscale.city.training import TUNE_STEPS, trained
from heatcore.downscale.city.transfer import transfer
from heatcore.io.progress import Progress
from heatcore.models.tables import Table, met
from heatcore.models.training import Run

STEPS = 4000
AIM_IOU, AIM_HEIGHT_M = 0.87, 1.0


def best_of_four(corpus: Corpus, run: Run, paper_size: bool = False) -> FootprintModel:
    """Each network is scored on the validation site; the best then learns that site too."""
    sites, validation = corpus.training, corpus.validation
    models = {
        name: trained(FootprintModel.fresh(run.seed, network=name, **size), sites, run.part(i, 5))
        for i, (name, size) in enumerate((PAPER if paper_size else SMALL).items())
    }
    scores = {name: score(model, [validation]) for name, model in models.items()}
    best = models[max(scores, key=lambda name: scores[name].iou)]
    model = trained(best, [*sites, validation], run.part(4, 5))
    scores[BASELINE] = baseline([validation])
    model.facts["compared"] = {name: asdict(each) for name, each in scores.items()}
    return model


def comparison(model: FootprintModel) -> Table:
    """As recorded in the weights, since only one of the four networks is kept."""
    scores = {name: Score(**each) for name, each in model.facts["compared"].items()}
    network = model.settings["network"]
    verdict = f"{network} is the best."
    if (error_m := scores[network].height_error_m) is not None:
        verdict += (
            f" Its median error of height against 3DBAG is {error_m:.2f} m (the aim, under "
            f"{AIM_HEIGHT_M:g} m, is {met(error_m < AIM_HEIGHT_M)})."
        )
    caption = f"On {VALIDATION}, which none of them had seen; recorded in training."
    return score_table(scores, "The four networks", caption, verdict)


def evaluation(model: FootprintModel, corpus: Corpus, progress: Progress) -> list[Table]:
    network, site = model.settings["network"], corpus.test
    ours = score(model, [site])
    tables = [
        score_table(
            {BASELINE: baseline([site]), network: ours},
            "A held-out Dutch site",
            f"On {TEST}, from AHN's surface model alone, against OpenStreetMap's outlines.",
            f"IoU {ours.iou:.3f} (the aim, {AIM_IOU}, is {met(ours.iou >= AIM_IOU)}).",
        )
    ]
    if tiles := corpus.test_tiles:
        scores = {BASELINE: baseline(tiles), network: score(model, tiles)}
        caption = f"On {len(tiles)} Amsterdam tiles, against their building class."
        tables.append(score_table(scores, "Held-out point clouds", caption))
    tables.append(comparison(model))
    run = Run(TUNE_STEPS, 0, progress)
    return [*tables, transfer(model, corpus.transfer, run, from_nothing=True)[1]]
