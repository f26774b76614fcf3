"""Runs the dashboard. `heatcore app` starts this module with Streamlit's options as arguments."""

import sys
from importlib import import_module
from threading import Thread

from streamlit.runtime.pages_manager import PagesManager
from streamlit.web.cli import main as streamlit

from heatcore.io.paths import APP_DIR
from heatcore.whatif.preload import import_models

if __name__ == "__main__":
    # The page's own modules load before the server opens, the slow models while a browser starts.
    for module in ("whatif.placing", "scene.reader", "export.colours"):
        import_module(f"heatcore.{module}")
    # Until app.py has run once, Streamlit would serve pages/ by itself, without the theme: that
    # is what a tab left open over a restart would get.
    PagesManager.uses_pages_directory = False
    Thread(target=import_models, daemon=True).start()
    streamlit(["run", str(APP_DIR / "app.py"), *sys.argv[1:]], prog_name="streamlit")
