"""The command that makes a scene of any place."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from heatcore.cli.common import progress_bar, write_output
from heatcore.io.errors import InputError

cli = typer.Typer()


@cli.command()
def scene(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(help="A USGS download (folder, archive or band files), or a scene to cut."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The GeoTIFF to write.")] = None,
    place: Annotated[
        str | None, typer.Option(help='"Lisbon", "Portland, Maine" or "38.72, -9.14".')
    ] = None,
    size_km: Annotated[float, typer.Option(help="The side of the square round the place.")] = 15.36,
    years: Annotated[str | None, typer.Option(help="2021 or 2018-2022; else the last ten.")] = None,
    show: Annotated[bool, typer.Option("--list", help="Only list the clearest scenes.")] = False,
    pick: Annotated[int, typer.Option(min=1, help="Which of that list to fetch.")] = 1,
) -> None:
    """Make a scene from a USGS Landsat download, or fetch a place from the catalogue."""
    from heatcore.scene.places import find_places

    if not (out or (show and not inputs)):
        raise InputError("No file is named to write the scene to; give --out.")
    area, *others = [None] if place is None else find_places(place, size_km)
    notes = (
        [f"Using {area.label}; {others[0].label} also fits."]
        if area and others and others[0]
        else []
    )
    if inputs:
        from heatcore.scene.importing import import_scene

        assert out
        with progress_bar() as progress:
            what, own_notes = import_scene(inputs, area, out, progress)
        for note in (*notes, *own_notes):
            print(note, file=sys.stderr)
    elif area:
        from heatcore.scene.catalogue import clearest, fetch, parse_years

        found = clearest(area, parse_years(years) if years else None)
        if show:
            print(area.label, *(f"{n}. {each.label}" for n, each in enumerate(found, 1)), sep="\n")
            return
        if pick > len(found):
            raise InputError(f"Only {len(found)} scenes were found; give a lower --pick.")
        what, (content, faults) = (
            f"{area.label}, {found[pick - 1].label}",
            fetch(found[pick - 1], area),
        )
        assert out
        write_output(out, content, notes + faults, ())
    else:
        raise InputError("There is nothing to make a scene from; give a USGS download or --place.")
    print(f"Wrote {out}: {what}.")
