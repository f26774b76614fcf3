"""The results beside the map, and the downloads. Users' text is always escaped here."""

import re
from collections.abc import Callable
from html import escape
from typing import TYPE_CHECKING

import streamlit as st

from heatcore.io.units import Unit

if TYPE_CHECKING:
    from heatcore.whatif.simulation import Result

MOST_CARDS = 60

_HOW_TO = """
<div class="hc-start"><h2>What would cool this city?</h2><ol>
<li>Choose <b>Lake</b>, <b>Park</b> or <b>Buildings</b> on the map.</li>
<li>Drag out a rectangle or a circle, or click the corners of a polygon.</li>
<li>Read the change in surface and air temperature here.</li>
</ol><p>Or press <b>Example plan</b> to see one.</p></div>
"""


def notice(message: str) -> None:
    st.html(f'<div class="hc-notice" role="alert">{escape(message)}</div>')


def results(result: "Result", unit: Unit) -> None:
    from heatcore.ui.cards import card, reach_chart
    from heatcore.whatif.summary import basis, sentence

    effects = result.effects
    parts = [f'<p class="hc-sentence">{escape(sentence(result, unit))}</p>' if effects else _HOW_TO]
    parts += [f'<div class="hc-notice">{escape(note)}</div>' for note in result.plan.notes]
    parts += [card(effect, unit) for effect in effects[:MOST_CARDS]]
    if len(effects) > MOST_CARDS:
        parts.append(
            f"<p>{len(effects) - MOST_CARDS} more shapes are in the download's summary.</p>"
        )
    if effects:
        parts.append(
            '<p class="hc-small">The small figures are 80% ranges. Those for air rest partly on '
            "published studies. Each figure includes the effect of shapes nearby.</p>"
        )
    st.html("".join(parts))
    if effects:
        reach = st.expander("How far does it reach?", key="reach", on_change="rerun")
        if reach.open:
            reach.plotly_chart(reach_chart(result, unit), config={"displayModeBar": False})
    lines = "".join(f"<p>{escape(line)}</p>" for line in basis(result, unit))
    st.html(f'<div class="hc-small hc-basis"><h3>What stands behind this map</h3>{lines}</div>')


def download_buttons(result: "Result | None", unit: Unit) -> None:
    """Each file is made when its button is pressed, so that an edit does not wait for any."""

    def figure(result: "Result") -> bytes:
        from heatcore.export.figure import comparison_png

        return comparison_png(result, unit)

    def maps(result: "Result") -> bytes:
        from heatcore.export.bundle import data_zip

        return data_zip(result)

    def web_page(result: "Result") -> bytes:
        from heatcore.export.webmap import web_map

        return web_map(result, unit)

    def button(
        label: str, suffix: str, make: Callable[["Result"], bytes], main: bool = False
    ) -> None:
        stem = re.sub(r"[^\w-]+", "_", result.scene.name) if result else "tile"
        st.download_button(
            label,
            lambda: make(result) if result else b"",
            f"{stem}-{suffix}",
            on_click="ignore",
            type="primary" if main else "secondary",
            icon=":material/download:",
            disabled=not result,
        )

    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        button("GeoTIFFs", "maps.zip", maps)
        button("Plan", "plan.geojson", lambda result: result.plan.geojson())
        button("Web map", "map.html", web_page)
        button("Figure", "comparison.png", figure, main=True)
