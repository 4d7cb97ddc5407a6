from html import escape

import pytest
from browsers import browser  # noqa: F401

from eigenflow.report.page import render

pytestmark = pytest.mark.slow


@pytest.fixture
def tab(browser):  # noqa: F811
    with browser.new_page() as tab:
        yield tab


def test_the_page_needs_no_network_and_no_script(tab, study, awkward):
    result = study(awkward, controls=True)
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.set_content(f'<iframe sandbox width=1100 srcdoc="{escape(render(result).html)}"></iframe>')
    page = tab.frame_locator("iframe")
    assert page.locator("h1").inner_text() == result.headline
    assert page.locator("#data").get_by_text("<b>x</b>").first.is_visible()
    images = page.locator("img").evaluate_all("all => all.map(i => [i.naturalWidth, i.alt])")
    assert len(images) == 6
    assert all(width > 0 and alt for width, alt in images)
    assert [url for url in requests if not url.startswith("data:")] == []


def test_the_page_fits_a_phone_and_paper(tab, study, awkward):
    tab.set_content(render(study(awkward, controls=True)).html)
    width = "document.documentElement.scrollWidth"
    tab.set_viewport_size({"width": 360, "height": 700})
    assert tab.evaluate(width) == 360
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": 688, "height": 1000})  # A4 between its margins
    assert tab.evaluate(width) == 688
