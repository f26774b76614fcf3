"""One shape's figures as a card, and the chart of how far the effects reach."""

from html import escape

from plotly.graph_objects import Figure

from heatcore.export.colours import KIND_COLOURS
from heatcore.io.units import Unit
from heatcore.whatif.effects import AROUND_M, Change, ShapeEffect, air_by_distance
from heatcore.whatif.simulation import Result
from heatcore.whatif.summary import change_words, hectares

MOST_CURVES = 6


def _cell(name: str, change: Change | None, unit: Unit, digits: int) -> str:
    figure, spread = change_words(change, unit, digits)
    tone = {"−": "cooler", "+": "warmer"}.get(figure[0], "")
    return f'<td class="{name}"><b class="{tone}">{figure}</b><small>{spread}</small></td>'


def card(effect: ShapeEffect, unit: Unit) -> str:
    table = ""
    if effect.surface_inside:
        table = (
            f"<table><tr><th></th><th>Inside</th><th>Within {AROUND_M:.0f} m</th></tr>"
            f"<tr><th>Surface</th>{_cell('surface-inside', effect.surface_inside, unit, 1)}"
            f"{_cell('surface-around', effect.surface_around, unit, 1)}</tr>"
            f"<tr><th>Air</th>{_cell('air-inside', effect.air_inside, unit, 2)}"
            f"{_cell('air-around', effect.air_around, unit, 2)}</tr></table>"
        )
    flags = "".join(f'<p class="hc-flag">{escape(flag)}</p>' for flag in effect.flags)
    return (
        f'<section class="hc-card"><header><i style="background:{KIND_COLOURS[effect.kind]}"></i>'
        f'<h3>{escape(effect.name)}</h3><span class="area">{hectares(effect.area_ha)}</span>'
        f"</header>{table}{flags}</section>"
    )


def reach_chart(result: Result, unit: Unit) -> Figure:
    figure = Figure()
    for index, item in enumerate(result.placed[:MOST_CURVES]):
        distances_m, change_k = air_by_distance(result.tile, item, result.air.change_k)
        figure.add_scatter(
            x=distances_m,
            y=change_k * unit.per_kelvin,
            name=escape(item.shape.name, quote=False),
            mode="lines",
            line={"color": KIND_COLOURS[item.shape.kind], "dash": "solid" if index < 3 else "dot"},
            hovertemplate=f"%{{y:+.2f}} {unit} at %{{x:.0f}} m",
        )
    return figure.update_layout(
        height=280,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        xaxis_title="Distance from the edge (m)",
        yaxis_title=f"Change in air ({unit})",
        legend={"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    )
