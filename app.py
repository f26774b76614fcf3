"""Navigation and theme."""

import streamlit as st

from heatcore.ui.theme import apply_theme

st.set_page_config(page_title="Heatcore", layout="wide")
apply_theme()
st.navigation([st.Page("pages/editor.py", title="Scenario editor")], position="hidden").run()
