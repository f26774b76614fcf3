"""The commands."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from heatcore.io.errors import InputError
from heatcore.io.paths import data_dir

cli = typer.Typer(
    help="Urban heat planning: draw on a satellite tile, get surface and air temperature.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class Model(StrEnum):
    COVER = "cover"
    LST = "lst"
    AIR = "air"


Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Data = Annotated[Path | None, typer.Option(help="The data folder; HEATCORE_DATA by default.")]


@contextmanager
def _progress() -> Iterator[Callable[[float, str], None]]:
    """A bar on a terminal, and nothing in a pipe or a log."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Loading the models", total=1)
        yield lambda done, doing: bar.update(task, completed=done, description=doing)


def _data(given: Path | None) -> Path:
    if folder := given or data_dir():
        return folder
    raise InputError("No data folder is named; set HEATCORE_DATA or give --data.")


@cli.command()
def app(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default the first free from 8501.")
    ] = None,
    host: Annotated[
        str, typer.Option(help="The app has no log-in: widen this with care.")
    ] = "localhost",
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
) -> None:
    """Start the dashboard."""
    options = {
        "server.address": host,
        "server.port": port,
        "server.headless": not browser,
        "browser.gatherUsageStats": False,
    }
    if host not in ("localhost", "127.0.0.1", "::1"):
        options["server.allowedHosts"] = "*"
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    # glibc keeps a heap for each thread, and Streamlit starts a thread for each edit.
    environment = {"MALLOC_ARENA_MAX": "1"} | os.environ
    command = [sys.executable, "-P", "-m", "heatcore.ui.server", *flags]
    os.execve(sys.executable, command, environment)


@cli.command()
def whatif(
    scene: Annotated[Path, typer.Argument(help="A GeoTIFF with red, green and blue bands.")],
    plan: Annotated[Path, typer.Argument(help="GeoJSON shapes, each with a kind.")],
    out: Annotated[Path, typer.Option(help="The folder for maps, figure and summary.")],
    seed: Seed = 0,
    air_c: Annotated[
        float | None, typer.Option(help="Mean air temperature of the tile, °C.")
    ] = None,
) -> None:
    """Simulate a plan on a scene."""
    from heatcore import read_plan, read_scene
    from heatcore.whatif.preload import import_models

    inputs = read_scene(scene), read_plan(plan)
    with _progress() as progress:
        import_models()
        from heatcore.export.bundle import data_files
        from heatcore.export.figure import comparison_png
        from heatcore.io.files import write_files
        from heatcore.whatif.simulation import simulate
        from heatcore.whatif.summary import sentence

        result = simulate(*inputs, seed=seed, air_c=air_c, progress=progress)
        progress(1, "Writing the maps")
        write_files(out, data_files(result) | {"comparison.png": comparison_png(result)})
    flags = [f"{effect.name}: {flag}" for effect in result.effects for flag in effect.flags]
    for note in (*result.scene.notes, *result.plan.notes, *flags):
        print(note, file=sys.stderr)
    print(sentence(result))


@cli.command()
def train(
    model: Model,
    data: Data = None,
    out: Annotated[Path, typer.Option(help="The folder for weights and card.")] = Path("weights"),
    steps: Annotated[int | None, typer.Option(min=1, help="By default, as shipped.")] = None,
    seed: Seed = 0,
) -> None:
    """Train a model, score it, and write its weights and model card."""
    folder = _data(data)
    with _progress() as progress:
        from heatcore.cli.recipes import RECIPES

        RECIPES[model].train(folder, out, steps or RECIPES[model].steps, seed, progress)
    print(f"Wrote {model}.safetensors and {model}.md; to use them, set HEATCORE_WEIGHTS={out}")


@cli.command()
def evaluate(model: Model, data: Data = None) -> None:
    """Score a model on ground kept out of its training, beside baselines."""
    folder = _data(data)
    with _progress() as progress:
        from heatcore.cli.recipes import RECIPES

        tables = RECIPES[model].evaluate(folder, progress)
    print(tables)


def main() -> None:
    try:
        cli()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
