"""The editor's uploads: tiles, shapes, people and workspaces."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.uploaded_file_manager import UploadedFile

from heatcore.io.errors import InputError
from heatcore.scene.places import Area
from heatcore.ui.controls import open_tile
from heatcore.ui.frame import upload_popover
from heatcore.ui.messages import tell, telling
from heatcore.ui.session import Session
from heatcore.whatif.desk import Desk
from heatcore.whatif.measures import KEEP_CLEAR, LABELS
from heatcore.whatif.placing import check_on_tile, outline_on
from heatcore.whatif.plan import read_keep_clear, read_plan
from heatcore.whatif.population import read_population
from heatcore.whatif.workspace import POPULATION, SUFFIX, read_package

TILE_ADVICE = (
    "A GeoTIFF: plain RGB works, and bands named nir, swir1 and lst (°C) make the result surer. "
    f"Or a USGS Landsat download, as its archive or band files. Or an exported {SUFFIX} workspace."
)


def upload_menu() -> DeltaGenerator:
    return upload_popover("upload_menu")


def _uploader(
    label: str, take: Callable[[Any], Sequence[str]], help: str, many: bool = False
) -> None:
    """`take` gives its messages. Then the menu closes, and a new uploader takes its place."""
    key = f"{label} {st.session_state.get('files_taken', 0)}"

    def arrived() -> None:
        if file := st.session_state[key]:
            with telling():
                tell(*take(file))
            st.session_state["files_taken"] = st.session_state.get("files_taken", 0) + 1
            st.session_state["upload_menu"] = False

    st.file_uploader(
        label, accept_multiple_files=many, key=key, on_change=arrived, help=help, width=380
    )


def take_tile(desk: Desk, files: Sequence[UploadedFile], area: Area | None = None) -> Sequence[str]:
    """Open a scene, a workspace, or a Landsat download cut to `area`."""
    from heatcore.scene.landsat import read_landsat
    from heatcore.scene.library import stem_of
    from heatcore.scene.usgs import is_part_of_download

    first = files[0]
    if len(files) == 1 and first.name.lower().endswith(SUFFIX):
        open_tile(desk.add_package(read_package(first)))
    elif any(is_part_of_download(file.name) for file in files):
        with TemporaryDirectory() as folder:
            paths = [Path(folder, Path(file.name).name) for file in files]
            for path, file in zip(paths, files, strict=True):
                path.write_bytes(file.getvalue())
            landsat = read_landsat(paths, area)
        stem = stem_of(area.name if area else "Landsat", landsat.product.day)
        open_tile(desk.add_tile(landsat.geotiff(), f"{stem}.tif"))
    elif len(files) > 1:
        raise InputError(f"{first.name} came with other files; upload one tile at a time.")
    else:
        open_tile(desk.add_tile(first.getvalue(), first.name))
    return ()


def tile_upload(desk: Desk) -> None:
    label = "Your own tile, a Landsat download or a workspace"
    _uploader(label, lambda files: take_tile(desk, files), TILE_ADVICE, many=True)


def plan_upload(session: Session) -> None:
    def take(file: UploadedFile) -> Sequence[str]:
        kind, scene = st.session_state["usual_kind"], session.scene
        if kind == KEEP_CLEAR:
            shapes, notes = read_keep_clear(file), []
        else:
            plan = read_plan(file, skip_bad=True, kind=kind)
            check_on_tile(scene, plan)
            shapes, notes = (*plan.keep_clear, *plan.shapes), list(plan.notes)
        outside = [each for each in shapes if outline_on(scene.grid, each.geometry).is_empty]
        notes += [f"Left out: {each.name} lies outside the tile." for each in outside]
        present = session.scenario.plan()
        known = {*outside, *present.shapes, *present.keep_clear}
        if not (fresh := [each for each in shapes if each not in known]):
            advice = " For shapes with no kind, choose one in the Upload menu." * (not shapes)
            return (f"{file.name} adds no shape.{advice}", *notes)
        session.add_shapes(fresh)
        return notes

    advice = "GeoJSON, GeoPackage, zipped Shapefile or KML, in any coordinate system."
    _uploader("Add shapes to this scenario", take, advice)
    st.selectbox(
        "Kind for shapes that have none",
        LABELS,
        None,
        LABELS.__getitem__,
        key="usual_kind",
        placeholder="First choose a kind, if the file has none",
        label_visibility="collapsed",
        width=380,
    )


def population_upload(session: Session) -> None:
    def take(file: UploadedFile) -> Sequence[str]:
        population = read_population(file, session.scene)
        with session.edit({POPULATION: population.geotiff()}):
            return (f"Residents are now counted from {file.name}.", *population.notes)

    advice = (
        "A GeoTIFF of people in each cell, or areas with a column `population` and, if you have "
        "one, `vulnerability`."
    )
    _uploader("Population layer", take, advice)
