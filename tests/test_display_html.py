"""The page of an explanation and the fragments for notebooks, in a real browser."""

import re
import shutil
from dataclasses import replace

import pytest
from display_support import FILE, MARKUP, bushy, chain, explanation_of, marked_up
from playwright.sync_api import sync_playwright

import pyneuro
from pyneuro.display import html
from pyneuro.explain.places import short_places
from pyneuro.explain.results import Step
from pyneuro.training import Result

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH. As root, run: sh scripts/viewers.sh")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    """`show(text)` opens it as a file. The test fails if the page asks for more, or logs an error."""
    tab, file, events = browser.new_page(offline=True), tmp_path / "page.html", []
    tab.on("request", lambda request: events.append(request.url))
    tab.on("console", lambda message: events.append(message.text))

    def open_page(text):
        file.write_text(text, encoding="utf-8")
        tab.goto(file.as_uri())
        return tab

    yield open_page
    tab.close()
    assert set(events) == {file.as_uri()}


def in_notebook(*shown, style=""):
    return f"<!DOCTYPE html><meta charset=utf-8><body style='{style}'>" + "".join(
        each._repr_html_() for each in shown
    )


def visible_steps(tab):
    return tab.locator(".pn-step .pn-name").evaluate_all(
        "all => all.filter(each => each.checkVisibility()).map(each => each.textContent)"
    )


def test_only_the_largest_steps_start_open_and_a_click_folds(show):
    tab = show(explanation_of(bushy()).to_html())
    at_first = visible_steps(tab)
    assert at_first[:6] == ["h", "h0", "h00", "h000", "h0000", "h00000"]
    assert len(at_first) <= html.ROWS_UNFOLDED and at_first[-2:] == ["h1", "h2"]
    tab.get_by_text("h2", exact=True).click()
    assert visible_steps(tab) == [*at_first, "h20", "h21", "h22"]
    tab.get_by_text("h0", exact=True).click()
    assert visible_steps(tab) == ["h", "h0", "h1", "h2", "h20", "h21", "h22"]
    tab.keyboard.press("Enter")
    assert visible_steps(tab) == [*at_first, "h20", "h21", "h22"]


@pytest.mark.parametrize("proof", [bushy(), chain(400)], ids=["bushy", "deep"])
def test_every_step_is_folded_into_the_one_above_it(show, proof):
    found = (
        show(explanation_of(proof).to_html())
        .locator(".pn-step .pn-name")
        .evaluate_all(
            """all => all.map(name => {
                let depth = name.closest("summary") ? -1 : 0;
                for (let up = name; up; up = up.parentElement) depth += up.tagName == "DETAILS";
                return [depth, name.textContent];
            })"""
        )
    )
    assert found == [[depth, step.text] for depth, step in proof.walk()]


def test_a_row_has_a_signed_bar_a_value_its_conditions_and_its_rule(show):
    tab = show(explanation_of(bushy(levels=1)).to_html())
    whole, raised, _, lowered = (bar.bounding_box() for bar in tab.locator(".pn-bar i").all())
    assert raised["x"] == whole["x"] == pytest.approx(lowered["x"] + lowered["width"], abs=0.1)
    assert [raised["width"], lowered["width"]] == pytest.approx(
        [0.9 * whole["width"], 0.3 * whole["width"]], 0.01
    )
    last = tab.locator(".pn-row").last
    assert " ".join(last.inner_text().split()) == "-0.3 h2 = 0.5 if e(h2) rules.pl:3"
    assert last.locator(".pn-place").get_attribute("title") == "rules.pl:3\nh(X) <= w * h(Y), e(X, Y)"
    assert tab.get_by_text("h(X) <= w * h(Y), e(X, Y)").is_visible()


def test_each_of_several_rules_is_named_by_its_text(show, build):
    tab = show(build("h <= 2.\nh <= 3.").why(None, "h").to_html())
    assert [" ".join(row.split()) for row in tab.locator("summary").all_inner_texts()] == [
        "+5 h = 5 <model>:2, <model>:3",
        "+3 h <= 3 gives 3 <model>:3",
        "+2 h <= 2 gives 2 <model>:2",
    ]


def test_the_facts_are_ranked_and_bounded(show):
    tab = show(explanation_of(chain(0), facts=5000).to_html())
    assert tab.locator(".pn-influence .pn-name:visible").all_inner_texts() == [f"f({k})" for k in range(10)]
    tab.get_by_text("the next 40 of 5,000 facts").click()
    assert tab.locator(".pn-influence .pn-name").all_inner_texts() == [f"f({k})" for k in range(50)]


def test_markup_stays_text(show):
    items, others = [], []
    for name in MARKUP:
        model, data = marked_up(name)
        answers = model.predict(model.ground(data))
        why = replace(model.why(data, f"{name}({name})"), missing_members=(name,))
        items += [why, model.why_not(data, f"{name}(none)")]
        others += [model, answers, Result({name: 1.0}, "all", 1, (name,))]
    # A fragment has no content security policy to fall back on.
    for text in html.page(items), in_notebook(*items, *others):
        tab = show(text)
        assert tab.locator("script, img, b b, i i, [onerror]").count() == 0
        assert tab.evaluate("window.ran") is None
        assert tab.locator(".pn-fact .pn-name").all_inner_texts() == [f"{name}({name},b)" for name in MARKUP]
        assert tab.locator(".pn-fails").all_inner_texts() == [f"{name}(none,_)" for name in MARKUP]
        assert {place.rpartition(":")[0] for place in tab.locator(".pn-place").all_inner_texts()} == {FILE}
    cells = tab.locator("td").all_inner_texts()
    assert all(name in cells and f"{name}({name})" in cells for name in MARKUP)
    assert show(items[0].to_html()).title() == f"{MARKUP[0]}: {MARKUP[0]}({MARKUP[0]})"


def least_contrast(tab):
    """WCAG's ratio, between the page's background and the faintest text as it is painted over that."""
    return tab.evaluate(
        """() => {
            const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
            const light = (...colours) => {
                for (canvas.fillStyle of colours) canvas.fillRect(0, 0, 1, 1);
                const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(
                    v => v <= 10 ? v / 255 / 12.92 : ((v / 255 + 0.055) / 1.055) ** 2.4);
                return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
            };
            const back = getComputedStyle(document.body).backgroundColor;
            return Math.min(...[...document.querySelectorAll(".pyneuro *")].map(each => {
                const ratio = light(back, getComputedStyle(each).color) / light(back);
                return Math.max(ratio, 1 / ratio);
            }));
        }"""
    )


def test_text_is_legible_in_light_and_dark(show):
    model, data = marked_up("p")
    items = [explanation_of(bushy(levels=2), facts=20), model.why_not(data, "p(none)")]
    tab, backgrounds = show(html.page(items)), set()
    for scheme in "light", "dark":
        tab.emulate_media(color_scheme=scheme)
        backgrounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert least_contrast(tab) >= 4.5
    assert len(backgrounds) == 2
    # A notebook's theme need not be the system's, which is still dark.
    for theme in "color: #212121; background: #fff", "color: #fff; background: #111":
        assert least_contrast(show(in_notebook(*items, model, style=theme))) >= 4.5


def test_a_fragment_styles_nothing_outside_itself(show):
    model, data = marked_up("p")
    shown = [model, model.why(data, "p(p)"), model.predict(model.ground(data))]
    # The neighbour has the same elements and classes, but for the one that marks a fragment.
    neighbour = re.sub(r"<style>.*?</style>", "", in_notebook(*shown), flags=re.S).replace("pyneuro", "other")
    styles = """all => all.map(each => {
        const style = getComputedStyle(each);
        return [...style].filter(name => !/size|height|width|origin/.test(name) || name == "font-size")
            .map(name => style.getPropertyValue(name)).join();
    })"""
    outside = "html, body, .other *"
    alone = show(neighbour).locator(outside).evaluate_all(styles)
    assert show(neighbour + model._repr_html_()).locator(outside).evaluate_all(styles) == alone


def test_long_names_do_not_widen_a_narrow_page(show):
    tab = show(
        explanation_of(Step("atom", "h" * 300, 1.0, where="f" * 300 + ":1", steps=(chain(12),))).to_html()
    )
    tab.set_viewport_size({"width": 360, "height": 600})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("share", [0.0, float("nan"), float("inf")])
def test_a_share_without_a_size_has_no_bar(share):
    assert re.findall(r'<i [^>]*width: (.*?)"', explanation_of(Step("atom", "h", share)).to_html()) == [
        "0.0%"
    ]


def test_a_folder_is_shown_only_where_it_tells_files_apart():
    places = ["a/m.pl:1", "b/m.pl:2", "x, y/d.pl:3", "a/m.pl:1, /c/n.pl:4", "table t, row 7", ""]
    assert list(short_places(places).values()) == [
        "a/m.pl:1",
        "b/m.pl:2",
        "d.pl:3",
        "a/m.pl:1, n.pl:4",
        "table t, row 7",
        "",
    ]


def test_a_missing_fact_says_so():
    assert "There is no such fact." in pyneuro.Failure("x(gone)", None, ()).to_html()
