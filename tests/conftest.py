import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets that are kept beside the repository, not in it."""
    if not SHARED_DATA.is_dir():
        pytest.skip("there is no ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="module")
def chromium():
    path = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if path is None:
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@pytest.fixture
def open_page(chromium):
    """Opens an HTML file, and fails the test if the page logs a problem or asks for anything."""
    problems, pages = [], []

    def open_file(path, width=1280, height=800):
        page, address = (
            chromium.new_page(viewport={"width": width, "height": height}),
            path.as_uri(),
        )
        pages.append(page)

        def on_console(message):
            if message.type in ("error", "warning"):
                problems.append(message.text)

        def on_request(request):
            if not request.url.startswith((address, "data:", "blob:")):
                problems.append(f"asked for {request.url}")

        page.on("console", on_console)
        page.on("request", on_request)
        page.on("pageerror", problems.append)
        page.goto(address)
        return page

    yield open_file
    for page in pages:
        page.close()
    assert not problems
