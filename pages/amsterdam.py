"""Amsterdam: a 100 m map of the air sharpened to 5 m, the form behind it, and a street in 3D."""

import streamlit as st

from heatcore.ui import amsterdam_cities, amsterdam_side
from heatcore.ui.amsterdam_charts import show_scores
from heatcore.ui.amsterdam_maps import Maps, statistic_picker
from heatcore.ui.fetching import download_button
from heatcore.ui.frame import choice, row, unit_and_export, work_area
from heatcore.ui.navigation import page_menu
from heatcore.ui.visitor import visitors_desk

with row("top"):
    page_menu("amsterdam")
    visitor = visitors_desk().folder
    label = amsterdam_cities.city_picker(visitor)
    uploads = st.container(width="content")
    download_button("amsterdam")
    unit, exports = unit_and_export()
area, side = work_area()

with side:
    city = amsterdam_cities.open_city(visitor, label, waiting_in=area)
with uploads:
    amsterdam_cities.upload_menu(visitor, unit)
if city:
    with area:
        with (bar := row("bar")):
            view = choice("View", ("Air", "Urban form", "3D", "Accuracy"), key="amsterdam.view")
            atlas = statistic_picker(city, unit)
            amsterdam_cities.day_picker(visitor, label, city)
        maps = Maps(city, atlas, bar)
        if view == "Accuracy":
            show_scores(atlas)
        else:
            {"Air": maps.air, "Urban form": maps.form, "3D": maps.solids}[view]()
    with side:
        amsterdam_side.panel(label, maps)
    with exports:
        amsterdam_side.export_menu(maps)
