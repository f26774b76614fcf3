"""The controls and the side panel of the subgrid page."""

import json
from collections.abc import Callable
from functools import partial
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import streamlit as st

from heatcore.export.composer import compose
from heatcore.export.subgrid import CHANGE, ERROR, Atlas, subgrid_grid
from heatcore.io.errors import InputError
from heatcore.io.shapes import OSM_CREDIT
from heatcore.io.table import csv_bytes
from heatcore.io.units import AIR_LIMITS_C, TimeOfDay, Unit
from heatcore.subgrid.card import learnt_from, score_tables, stored_scores, stored_transfers
from heatcore.subgrid.edits import Edit
from heatcore.subgrid.layers import TITLES, Role, Subgrid, label, roles, window
from heatcore.subgrid.model import SubgridModel
from heatcore.subgrid.results import air_geotiff, layers_geotiff, outside_geotiff, range_note
from heatcore.subgrid.sample import NAME as SAMPLE
from heatcore.subgrid.scoring import MEAN, OURS
from heatcore.ui import side
from heatcore.ui.figures import download, figure_downloads
from heatcore.ui.frame import export_popover, say_saved, say_synthetic
from heatcore.ui.messages import fault, notice, small_print

if TYPE_CHECKING:
    from heatcore.subgrid.city import Change, City

SLIDERS = {  # the layer that each needs, its title, top and step
    "height": ("Raise buildings, m", 60, 3),
    "buildings": ("Remove buildings, %", 100, 5),
    "green": ("Add green, % of it", 100, 5),
    "water": ("Add water, % of it", 50, 5),
}


def time_picker(times: list[TimeOfDay], default: TimeOfDay) -> TimeOfDay:
    chosen = st.selectbox(
        "Time of day",
        times,
        times.index(default),
        str.capitalize,
        help="Only the times that the model was trained on.",
    )
    return TimeOfDay(chosen)


def reference_picker(key: str, default_c: float, unit: Unit) -> float:
    """Kept in °C, so that it outlasts a change of unit."""
    state, widget = st.session_state, f"{key}.{unit.name}"

    def keep() -> None:
        state[key] = unit.to_celsius(state[widget])

    state[widget] = round(unit.from_celsius(state.get(key, default_c)), 1)
    low, high = map(unit.from_celsius, AIR_LIMITS_C)
    advice = "The air at a rural station at that time. It starts at an assumed value, or at the "
    advice += "coolest ground of the city's own map."
    title = f"Rural reference, {unit}"
    st.number_input(
        title, low, high, step=0.5, format="%.1f", key=widget, help=advice, on_change=keep
    )
    return float(state.get(key, default_c))


def basis(city: "City | None", model: SubgridModel, unit: Unit) -> str:
    """What stands behind the map, in words."""

    def degrees(error_k: float) -> str:
        return f"{error_k * unit.per_kelvin:.2f}\N{NO-BREAK SPACE}{unit}"

    if city and city.scores:
        errors_k = city.scores.rmse_k
        return (
            f"Trained on this city's Heat Watch data. On {city.scores.held_out_subgrids} held-out "
            f"subgrids it is off by {degrees(errors_k[OURS])}; the city's mean is off by "
            f"{degrees(errors_k[MEAN])}."
        )
    moves = [
        f"From {each.source} to {each.to} it is off by {degrees(each.rmse_k)}, "
        f"{'better' if each.rmse_k < each.flat_rmse_k else 'worse'} than a flat map's "
        f"{degrees(each.flat_rmse_k)}."
        for each in stored_transfers(model)
    ]
    words = f"The model learnt from other cities ({learnt_from(model)}) and is untested here."
    if city and model.city_at(city.study.layers.grid):
        words = f"The model learnt from {learnt_from(model)}, and is untested on these layers."
    return " ".join([words, *moves])


def credit(city: "City | None") -> str:
    return city.study.credit if city else OSM_CREDIT


def origin_card(city: "City | None", model: SubgridModel, atlas: Atlas) -> None:
    if not city:
        say_saved("subgrid", "To change a subgrid, download the real data or try the sample.")
    elif city.study.name == SAMPLE:
        say_synthetic()
    st.html(f'<div class="hc-flag">{escape(basis(city, model, atlas.unit))}</div>')


def edit_sliders(city: "City | None", key: str) -> Edit:
    editable, amounts = city.editable if city else set(), []
    for name, column in zip(SLIDERS, [*st.columns(2), *st.columns(2)], strict=True):
        title, top, step = SLIDERS[name]
        lacks = None if name in editable else "This city or its model lacks that layer."
        amounts.append(
            column.slider(
                title, 0, top, 0, step, None, f"{key}.{name}", lacks, disabled=bool(lacks)
            )
        )
    return Edit(amounts[0], *(amount / 100 for amount in amounts[1:]))


def change_of(
    city: "City | None", chosen: Subgrid, edit: Edit, time: TimeOfDay, reference_c: float
) -> "Change | None":
    try:
        return city.change(chosen, edit, time, reference_c) if city and edit.needs else None
    except InputError as error:
        fault(error)
        return None


def subgrid_card(atlas: Atlas, chosen: Subgrid, ranked: pd.DataFrame) -> None:
    unit, where, change = atlas.unit, window(chosen), atlas.change
    air_c, lines = atlas.air.air_c[where], []
    words = f"Subgrid {label(chosen)}: {unit.temperature(float(np.nanmean(air_c)))}"
    for place, row in ranked[ranked.subgrid == label(chosen)].iterrows():
        people = f" About {round(row.residents, -1):,.0f} residents." if row.residents >= 0 else ""
        lines.append(f"Number {place + 1} of {len(ranked)} by heat.{people}")
    if atlas.error_k is not None and np.isfinite(error_k := atlas.error_k[where]).any():
        off = np.sqrt(np.nanmean(error_k**2)) * unit.per_kelvin
        is_held_out = roles(atlas.air.grid)[where][0, 0] == Role.HELD_OUT
        role = "held out of training" if is_held_out else "trained on, so this flatters the model"
        lines.append(f"Off by {off:.2f} {unit}; {role}.")
    if share := atlas.air.outside[where].sum() / np.isfinite(air_c).sum():
        lines.append(f"{max(share, 0.01):.0%} of it is outside the trained range.")
    if change and np.isfinite(change.mean_k):
        words += f", {unit.signed(change.mean_k, 2)} {unit} with your change"
        lines.append(
            "The change is a pattern learnt from maps, not checked on real works. For water and "
            "taller buildings even its sign is unsure."
        )
    side.finding(words)
    small_print(*lines)
    if change and change.outside:
        layers = ", ".join(TITLES[name].lower() for name in change.outside)
        notice(
            f"The change takes {layers} past the trained range, where the model stops answering."
        )


def hottest(ranked: pd.DataFrame, unit: Unit, choose: Callable[[Subgrid], None]) -> None:
    def chosen() -> None:
        for index, _ in st.session_state["subgrid.hottest"].selection.cells:
            choose((int(ranked.row[index]), int(ranked.col[index])))

    table = pd.DataFrame(
        {
            "Subgrid": ranked.subgrid,
            f"Air, {unit}": unit.from_celsius(ranked.air_c).round(1),
            "Residents": ranked.residents.round(-1),
            "Outside": (ranked.outside_share * 100).round().astype(int).astype(str) + "%",
        }
    ).dropna(axis=1, how="all")
    st.dataframe(
        table,
        hide_index=True,
        key="subgrid.hottest",
        on_select=chosen,
        selection_mode="single-cell",
        height=300,
    )
    small_print("Subgrids that differ by less than the model's error may be in any order.")
    if "Residents" in table:
        top = ranked.head(10)
        small_print(
            f"About {round(top.residents.sum(), -2):,.0f} people live in the hottest {len(top)}."
        )
    else:
        small_print("For residents, add a population layer to the study.")


def model_tables(city: "City | None", model: SubgridModel) -> None:
    scores = stored_scores(model) or ([city.scores] if city and city.scores else [])
    scores.sort(key=lambda each: not city or each.city != city.study.name)
    for table in score_tables(scores, stored_transfers(model)):
        side.score_table(table)


def study_notes(city: "City | None", atlas: Atlas) -> None:
    notes = [range_note(atlas.air)]
    if atlas.truth_c is not None:
        notes.append("On the Heat Watch and error maps, dark squares were held out of training.")
    if city:
        unread = [TITLES[name].lower() for name in atlas.layers if name not in city.model.layers]
        notes += [f"The model has not learnt {', '.join(unread)}."] * bool(unread)
        notes += city.study.layers.notes
    side.basis(*notes)


def export_menu(
    name: str,
    city: "City | None",
    atlas: Atlas,
    chosen: Subgrid,
    layer: str,
    ranked: pd.DataFrame,
    words: str,
) -> None:
    air = atlas.air
    about = f"{air.time.capitalize()}, rural reference {atlas.unit.temperature(air.reference_c)}"
    credits = f"{words} {credit(city)}"

    def city_figure(format: str) -> bytes:
        panels = atlas.city_panels(atlas.views, None, flags=True)
        subtitle = f"{about}. Cyan: outside the trained range"
        return compose(air.grid, panels, name, subtitle=subtitle, credits=credits, format=format)

    def subgrid_figure(format: str) -> bytes:
        grid, title = subgrid_grid(air.grid, chosen), f"{name}, subgrid {label(chosen)}"
        panels = atlas.subgrid_panels(chosen, layer)
        return compose(grid, panels, title, subtitle=about, credits=credits, format=format)

    with export_popover(), st.container(width=340):
        side.heading("The city")
        figure_downloads("city", city_figure)
        side.heading(f"Subgrid {label(chosen)}")
        figure_downloads("subgrid", subgrid_figure)
        side.heading("Data, in °C and K")
        files: dict[str, Callable[[], bytes]] = {
            "air.tif": lambda: air_geotiff(air),
            "outside.tif": lambda: outside_geotiff(air),
            "subgrids.csv": lambda: csv_bytes(ranked),
        }
        for view in filter(atlas.views.__contains__, (ERROR, CHANGE)):
            files[f"{view.lower()}.tif"] = partial(_difference_geotiff, atlas, view)
        if city:
            files["layers.tif"] = lambda: layers_geotiff(city.study.layers)
        if city and (scores := city.scores):
            files["metrics.json"] = lambda: json.dumps(scores.document(), indent=1).encode()
            files["subgrid.safetensors"] = city.model.content
        with st.container(horizontal=True, gap="xsmall"):
            for file_name, make in files.items():
                download(file_name, file_name, make)


def _difference_geotiff(atlas: Atlas, view: str) -> bytes:
    return atlas.raster(view).geotiff([view.lower()], "K")
