"""Every page in Chromium: small and large, light and dark, with and without the data folder."""

from itertools import product

import pytest
from playwright.sync_api import expect

from heatcore.ui.navigation import PAGES
from tests.browser import CHROMIUM, Editor, chromium, running_app
from tests.looks import SIZES, done, flaws, switch

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")


@pytest.mark.parametrize("with_data", [False, True])
def test_no_page_has_an_error_a_blank_map_or_a_clipped_legend(with_data, request):
    data = request.getfixturevalue("data") if with_data else ""
    with running_app(HEATCORE_DATA=str(data)) as (url, _), chromium() as browser:
        visit = Editor(browser, f"{url}/home?tile=Raleigh+(bundled+tile)")
        page = visit.page
        looks = list(product(SIZES, ("light", "dark")))[:: 3 if with_data else 1]
        for name in PAGES:
            if name != "home":
                switch(page, name).click()
            done(page, name)
            if name == "editor":
                page.get_by_role("radio", name="°F").click()
            elif name not in ("home", "accuracy"):
                expect(page.locator(".legend:visible").first).to_contain_text("°F")
            for (width, height), scheme in looks:
                page.set_viewport_size({"width": width, "height": height})
                page.emulate_media(color_scheme=scheme)
                page.wait_for_timeout(120)
                assert flaws(page) + visit.faults == [], (name, width, scheme)
        page.goto(f"{url}/editor")
        done(page, "editor")
        assert page.url.split("?")[0] == f"{url}/"
        assert visit.faults == []
