from html import escape

import pytest
from browsers import browser  # noqa: F401

from eigenflow.report.page import render

pytestmark = pytest.mark.slow
CUT = """selector => [...document.querySelectorAll(selector)].filter(cell => {
    const frame = cell.closest('.scroll').getBoundingClientRect()
    return cell.getBoundingClientRect().right > frame.right + 1
}).map(cell => cell.textContent)"""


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
    assert len(images) >= 5
    assert all(width > 0 and alt for width, alt in images)
    assert not page.get_by_role("slider").is_visible()
    page.get_by_label("PC2, PC3").check()
    (shown,) = page.get_by_role("img", name="Biplot").all()
    assert "on PC2" in shown.get_attribute("aria-label")
    assert [url for url in requests if not url.startswith("data:")] == []


def test_the_page_fits_a_phone_and_paper(tab, study, awkward):
    tab.set_content(render(study(awkward, controls=True)).html)
    width = "document.documentElement.scrollWidth"
    tab.set_viewport_size({"width": 360, "height": 700})
    assert tab.evaluate(width) == 360
    assert tab.evaluate(CUT, "#answer .scroll td, #spectrum .scroll td") == []
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": 703, "height": 1000})  # A4 between its margins
    assert tab.evaluate(width) == 703
    assert tab.evaluate(CUT, ".scroll td") == []


def test_dark_mode_is_for_the_screen_only(tab, study, frame):
    tab.set_content(render(study(frame)).html)
    paper = "getComputedStyle(document.body).backgroundColor"
    tab.emulate_media(color_scheme="dark")
    assert tab.evaluate(paper) == "rgb(26, 26, 26)"
    tab.emulate_media(media="print")
    assert tab.evaluate(paper) == "rgb(255, 255, 255)"


def test_moving_k_shows_its_variance_score_and_loss(tab, study, frame):
    result = study(frame, components="1-4")
    tab.set_content(render(result).html)
    cursor, places = tab.locator(".cursor").first, []
    one = result.comparison.models["naive-bayes"].reductions["with_pca"]
    for k in (1, 3):
        tab.get_by_role("slider").fill(str(k - 1))
        shown, variance, score, loss = tab.locator("[data-texts]").all_inner_texts()
        assert (shown, score) == (str(k), f"{one.curve[k]:.3f}")
        assert variance == f"{result.spectrum.cumulative_variance[k - 1]:.1%}"
        bound = max(one.compression.curve["loss_at_most"][k], 0)
        assert bound <= float(loss) + 1e-9 <= 1.1 * bound + 1e-3
        places.append(cursor.evaluate("line => line.getBoundingClientRect().x"))
    assert places[0] < places[1]


def test_pointing_at_a_dot_names_its_row_as_text(tab, study, frame):
    frame.insert(0, "id", [f"</script><b>'\"{row}" for row in range(len(frame))])
    frame.loc[7, ["a", "b"]] = 9.0, 20.0
    tab.set_content(render(study(frame.drop(columns="y"), log_rows=True)).html)
    for chart in (tab.locator(".plane12"), tab.locator("#rows .chart").last):
        label = chart.locator("text", has_text="'\"7").first
        label.scroll_into_view_if_needed()
        box = label.bounding_box()
        is_left = "left" in label.get_attribute("class")
        tab.mouse.move(box["x"] + (-5 if is_left else box["width"] + 5), box["y"] + 7)
        assert chart.locator(".hover text").is_visible()
        assert chart.locator(".hover text").text_content()[1:-1] == frame["id"][7]
