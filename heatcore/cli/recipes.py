"""What `heatcore train` and `heatcore evaluate` do for each image model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from heatcore.cli.common import resumable
from heatcore.io.air import read_readings
from heatcore.io.files import write_files
from heatcore.io.progress import Progress
from heatcore.models.air import AirModel
from heatcore.models.cards import card_files
from heatcore.models.corpus import AIR_POINTS, AIR_SCENE, FOLDS, read_scenes
from heatcore.models.cover import CoverModel
from heatcore.models.devices import default_device
from heatcore.models.inpaint import InpaintModel
from heatcore.models.scoring import air
from heatcore.models.scoring.cover import score_cover
from heatcore.models.scoring.cross_checks import cross_check
from heatcore.models.scoring.fill import score_fill
from heatcore.models.scoring.simulated import score_schedules, score_tasks
from heatcore.models.scoring.surface import calibrate_maps, score_surface
from heatcore.models.store import StoredModel
from heatcore.models.surface import SurfaceModel
from heatcore.models.survey import Survey
from heatcore.models.tables import Table
from heatcore.models.train_air import SimulatedAir, pretrain_air
from heatcore.models.train_cover import train_cover
from heatcore.models.train_inpaint import train_inpaint
from heatcore.models.train_surface import train_diffusion, train_unet
from heatcore.models.training import Run, fast_gpu
from heatcore.models.tune_air import fine_tuned_air
from heatcore.models.unet import UNetModel
from heatcore.scene.reader import read_scene
from heatcore.scene.scene import Scene
from heatcore.whatif.calibration import calibrate, score_ranges
from heatcore.whatif.restoring import score_restoring

Models = dict[str, Any]  # by file stem


@dataclass(frozen=True)
class Job:
    data: Path
    progress: Progress

    @cached_property
    def train(self) -> list[Scene]:
        return read_scenes(self.data, "train")

    @cached_property
    def test(self) -> list[Scene]:
        return read_scenes(self.data, "test")

    @cached_property
    def simulated(self) -> SimulatedAir:
        return SimulatedAir(self.train, default_device())

    @cached_property
    def traverse(self) -> Survey:
        scene = read_scene(self.data / AIR_SCENE)
        readings = read_readings(self.data / AIR_POINTS, scene.grid.centre_lonlat)
        return Survey.of_readings(scene, readings)


@dataclass(frozen=True)
class Recipe:
    """The first of `stems` is the model in use."""

    kind: type[StoredModel]
    stems: tuple[str, ...]
    steps: int
    build: Callable[[Job, Run], Models]
    score: Callable[[Job, Models], list[Table]]

    def train(
        self, data: Path, out: Path, steps: int | None, seed: int, progress: Progress
    ) -> None:
        job, steps = Job(data, progress), steps or self.steps
        inputs = [self.kind.NAME, len(job.test), *(scene.digest for scene in job.train)]
        with resumable(out, inputs, steps, seed, progress) as run:
            with fast_gpu():
                models = self.build(job, run)
            names = [scene.name for scene in job.train]
            how = {"steps": steps, "seed": seed, "on": default_device().type, "scenes": names}
            for stem, model in models.items():
                model.facts["training"] = how
                model.save(out, stem)
        self._scores(job, models, out)

    def evaluate(self, data: Path, out: Path | None, progress: Progress) -> str:
        models = {stem: self.kind.installed(stem) for stem in self.stems}
        return self._scores(Job(data, progress), models, out)

    def _scores(self, job: Job, models: Models, out: Path | None) -> str:
        if out:
            write_files(out, {})  # fail now, not after the scoring
        tables = self.score(job, models)
        if out:
            write_files(out, card_files(models[self.stems[0]], tables))
        return "\n\n".join(map(str, tables))


def _build_cover(job: Job, run: Run) -> Models:
    model = CoverModel.fresh(run.seed)
    train_cover(model, job.train, run)
    return {"cover": model}


def _build_fill(job: Job, run: Run) -> Models:
    model = InpaintModel.fresh(run.seed)
    train_inpaint(model, job.train, run)
    return {"fill": model}


def _build_unet(job: Job, run: Run) -> Models:
    model, validation = UNetModel.fresh(run.seed), read_scenes(job.data, "validation")
    train_unet(model, job.train, run)
    calibrate_maps(model, job.train, validation, job.progress)
    return {"unet": model}


def _build_lst(job: Job, run: Run) -> Models:
    model, validation = SurfaceModel.fresh(run.seed), read_scenes(job.data, "validation")
    train_diffusion(model, job.train, run)
    calibrate_maps(model, job.train, validation, job.progress)
    calibrate(model, job.train, validation, job.progress)
    return {"lst": model}


def _score_lst(job: Job, models: Models) -> list[Table]:
    return [
        *score_restoring(models["lst"], job.test, job.progress),
        score_ranges(models["lst"], job.test, job.progress),
        *score_surface(models["lst"], job.train, job.test, job.progress),
    ]


def _build_air(job: Job, run: Run) -> Models:
    model, traverse = AirModel.fresh(run.seed), job.traverse
    pretrain_air(model, job.simulated, run)
    run = replace(run, steps=model.facts["tuning_steps"])
    tuned = fine_tuned_air(model, job.simulated, [traverse], run, "Training on measured air")
    return {"air": tuned, "air-pretrained": model}


def _score_air(job: Job, models: Models) -> list[Table]:
    pretrained, traverse = models["air-pretrained"], job.traverse
    run = Run(pretrained.facts["tuning_steps"], 0, job.progress)

    def learn(seen: Survey, fold: int) -> AirModel:
        doing = f"Training on measured air, with fold {fold + 1} hidden"
        return fine_tuned_air(pretrained, job.simulated, [seen], run.part(fold, FOLDS), doing)

    folds = air.hidden_folds(traverse, learn)
    job.progress(1, "Scoring beside the baselines")
    return [
        air.score_blocks(traverse, folds, {}),
        air.score_far_from_readings(traverse, folds),
        air.score_stations(traverse, folds),
        *cross_check(models["air"], job.test, job.data),
        score_tasks(pretrained, job.train, job.test),
        score_schedules(job.simulated, job.test, traverse, run),
    ]


RECIPES = {
    "cover": Recipe(
        CoverModel,
        ("cover",),
        6000,
        _build_cover,
        lambda job, m: [score_cover(m["cover"], job.test)],
    ),
    "lst": Recipe(SurfaceModel, ("lst",), 9000, _build_lst, _score_lst),
    "unet": Recipe(
        UNetModel,
        ("unet",),
        1500,
        _build_unet,
        lambda job, m: score_surface(m["unet"], job.train, job.test, job.progress),
    ),
    "fill": Recipe(
        InpaintModel,
        ("fill",),
        10_000,
        _build_fill,
        lambda job, m: score_fill(m["fill"], job.test, job.progress),
    ),
    "air": Recipe(AirModel, ("air", "air-pretrained"), 3000, _build_air, _score_air),
}
