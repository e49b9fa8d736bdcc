"""The feedback page as Chromium shows it."""

import csv
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

PHONE = {"width": 360, "height": 640}
SUBJECTS = [
    "invoice totals are wrong", "dark mode lacks contrast", "calendar sync drops meetings",
    "password reset mail never arrives", "keyboard shortcuts stopped working",
    "search ignores accents", "printer margins overflow",
]  # fmt: skip
RISING = "camera upload freezes"


@pytest.fixture
def survey(repo, kb):
    """Give a function that imports rows of days ago, a 0 to 10 score, areas and text."""

    def survey(rows):
        with (repo.path / "survey.csv").open("w", newline="") as file:
            sheet = csv.writer(file)
            sheet.writerow([
                "#", "How likely are you to recommend us, from 0 to 10?",
                "Which area is this about?", "What should we improve?", "Submit Date (UTC)",
            ])  # fmt: skip
            for n, (ago, *answers) in enumerate(rows):
                at = datetime.now(UTC) - timedelta(ago, minutes=n)
                sheet.writerow([f"k{n}", *answers, f"{at:%Y-%m-%d %H:%M:%S}"])
        kb.ingest.typeform(file=repo.path / "survey.csv")

    return survey


@pytest.fixture
def themed(survey):
    steady = [(1 + 2 * n, n % 11, "Web", text) for text in SUBJECTS for n in range(20)]
    survey([*steady, *((1 + n % 5, 2, "Mobile", RISING) for n in range(14))])


def test_a_small_rising_theme_sorts_first_and_opens_its_responses(themed, open_page):
    page = open_page("/feedback")
    rows = page.locator(".themes > li")

    expect(rows).to_have_count(8)
    expect(rows.locator("svg.sparkline")).to_have_count(8)
    expect(rows.last).to_contain_text(RISING)
    page.get_by_role("link", name="Rising first").click()
    expect(rows.first).to_contain_text(RISING)
    expect(rows.first.locator(".trend")).to_contain_text("rising 0% (0)")
    rows.first.click()

    expect(page.locator("#responses li > div > a")).to_have_text([RISING] * 14)
    expect(page.locator("#theme")).to_contain_text("2 of 10")
    page.get_by_label("Remove the theme filter").click()
    expect(rows).to_have_count(8)


def test_ratings_keep_their_own_scale(survey, open_page):
    survey([(1, score, "Web", f"Answer {score}") for score in (10, 9, 7, 7, 0)])
    page = open_page("/feedback")

    expect(page.locator("#ratings")).to_contain_text("6.6 of 10")
    expect(page.locator("#ratings .bar")).to_have_count(11)
    page.get_by_label("Rated 7: 2 responses").click()
    expect(page.locator("#responses .badge")).to_have_text(["7 of 10"] * 2)
    page.get_by_label("Rated 0: 1 response").click()
    page.get_by_role("link", name="Answer 0").click()
    expect(page.locator(".fields")).to_contain_text("0 of 10")


def test_an_area_includes_answers_that_name_two(survey, open_page):
    areas = ["Export", "Billing, Export", "Billing", "Billing", "Export tools"]
    survey([(1, n * 2, area, f"About {area}") for n, area in enumerate(areas)])
    page = open_page("/feedback")

    expect(page.get_by_label("billing: 3 responses")).to_be_visible()
    page.get_by_label("export: 2 responses").click()

    texts = page.locator("#responses li > div > a")
    expect(texts).to_have_text(["About Export", "About Billing, Export"])
    page.locator("#responses").get_by_role("link", name="billing", exact=True).click()
    expect(texts).to_have_count(3)


def test_the_pages_reach_the_last_response(survey, open_page):
    survey([(1, n % 11, "Web", f"Answer {n}") for n in range(530)])
    page = open_page("/feedback?page=20")

    page.get_by_role("link", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("Page 21 of 22")
    page.goto("/feedback?page=99")
    expect(page.locator("#responses h2")).to_contain_text("526–530 of 530")
    expect(page.locator("#responses li").last).to_contain_text("Answer 529")


def test_on_a_phone_a_filter_brings_its_result_into_view(themed, open_page):
    page = open_page("/feedback", viewport=PHONE)

    for link in ("#ratings .bar >> nth=8", "#areas .bar >> nth=1", ".themes a >> nth=0"):
        page.goto("/feedback")
        page.locator(link).click()
        expect(page.locator("#responses li").first).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_on_a_desktop_a_filter_leaves_the_page_at_its_top(themed, open_page):
    page = open_page("/feedback")

    page.get_by_label("Rated 2:").click()

    expect(page.locator("#responses li").first).to_be_in_viewport()
    expect(page.locator("h1")).to_be_in_viewport()


@pytest.mark.parametrize(
    ("query", "status"), [("sort=up", 400), ("score=7", 400), ("rating=9", 400), ("theme=x", 404)]
)
def test_a_bad_address_is_explained(client, query, status):
    assert client.get(f"/feedback?{query}").status_code == status
