import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from viewing import viewing

EXAMPLE = Path(__file__).parents[3] / "examples" / "parcel-shop"


@pytest.fixture
def client(kb):
    with viewing(kb) as client:
        yield client


@pytest.fixture
def shop(repo, kb):
    """Fill the repository with the example, and give the ids of two atoms in dispute."""
    shutil.copytree(EXAMPLE, repo.path, dirs_exist_ok=True)
    kb.ingest.typeform(file=repo.path / "downloads/typeform-responses.csv")
    kb.ingest.posthog(repo.path / "downloads/metrics.csv")
    return [
        kb.memory.remember(f"Returns are taken for {days} days.", evidence="README.md").id
        for days in (14, 30)
    ]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser, client):
    """Give a function that opens a tab. None may ask another host for anything, or log an error."""
    base, contexts, faults = str(client.base_url), [], []

    def route(route):
        if route.request.url.startswith(base):
            return route.continue_()
        faults.append(route.request.url)
        return route.abort()

    def open_page(address, **options):
        contexts.append(browser.new_context(base_url=base, **options))
        page = contexts[-1].new_page()
        page.route("**/*", route)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
