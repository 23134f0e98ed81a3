import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from layerwise.cli.app import app
from layerwise.textbook.exercise import Exercise


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    path = tmp_path_factory.mktemp("lesson") / "lesson.html"
    CliRunner().invoke(app, ["lesson", "-o", str(path), "--seed", "1"], catch_exceptions=False)
    return path


def test_the_lesson_works_the_step_that_it_tells_the_reader_to_check(lesson):
    trace, page = Exercise().trace(seed=1), lesson.read_text(encoding="utf-8")
    assert "layerwise trace --seed 1" in page
    assert f"<b>{trace.loss:.4g}</b> to <b>{trace.loss_after:.4g}</b>" in page


def test_clicking_through(lesson, open_page):
    page, trace = open_page(lesson), Exercise().trace(seed=1)
    walk, perceptrons, network = page.locator(".stepper").all()
    for stage in trace.stages():
        assert walk.locator("h3:visible").all_inner_texts() == [stage.title]
        if stage.key == "Δw":
            drawn = walk.locator(".annotation-text").all_text_contents()
            update = trace.delta_w[0, 0]
            assert f"{update:.3g}".replace("-", "−") in drawn
        walk.get_by_label("Next").click(force=True)
    page.keyboard.press("ArrowLeft")
    walk.get_by_label("Back").click()
    assert walk.locator(".count").inner_text() == "11 / 13"

    perceptrons.locator("input").press("End")
    verdicts = perceptrons.locator(".current").inner_text()
    assert "AND: 4 of 4" in verdicts and "XOR: 4 of 4" not in verdicts

    network.get_by_text("Play").click()
    network.locator(".count", has_text="3 /").wait_for()
    network.locator("input").press("End")
    assert "4 of 4 right" in network.locator(".current").inner_text()
    assert page.locator(".chart").count() == page.locator(".chart:has(.scatterlayer path)").count()

    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator("html")).to_have_js_property("scrollWidth", 360)  # once charts have shrunk
    walk.locator("input").press("Home")
    for stage in trace.stages():
        assert walk.locator("h3:visible").all_inner_texts() == [stage.title]
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.keyboard.press("ArrowRight")
