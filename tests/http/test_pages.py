"""The pages, in a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.http.rig import serving
from tests.stream.rig import ABUSE, KIND, fast

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script></textarea>&amp;'

pytestmark = pytest.mark.skipif(
    not CHROMIUM and os.environ.get("CI") != "true", reason="needs chromium on the PATH"
)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "CI must have chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """A tab that must end with no script error, having asked nothing of any other server."""
    with browser.new_context() as context:
        tab, errors, origins = context.new_page(), [], set()
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
        tab.on("request", lambda request: origins.add(request.url.split("/")[2]))
        yield tab
        assert (errors, origins) == ([], {tab.url.split("/")[2]})


def test_typing_shows_scores_action_and_words_and_markup_stays_text(client, page):
    page.goto(client.url)
    page.fill("#comment", KIND)
    expect(page.locator("#action")).to_have_text("allow")

    text = f"😀😀 {MARKUP} {ABUSE}"
    page.fill("#comment", text[:-12])
    page.locator("#comment").press_sequentially(text[-12:])
    expect(page.locator("#marked")).to_have_text(text)
    verdict = fast().check(text)
    assert page.text_content("#action") == verdict.action == "review"
    assert page.text_content("#priority") == f"· priority {verdict.priority:.2f}"
    assert page.locator("#marked *").all_text_contents() == [text[a:b] for a, b in verdict.spans]
    assert page.locator("#marked :not(mark)").count() == 0
    assert page.evaluate("window.ran") is None
    assert page.locator("#scores tr").all_text_contents() == [
        f"{label}{score:.2f}" for label, score in verdict.scores.items()
    ]

    page.fill("#comment", "")
    expect(page.locator("#verdict")).to_be_hidden()


def test_the_page_asks_for_a_key_when_the_server_wants_one(page):
    with serving(http={"api_keys": ["secret"]}) as client:
        page.goto(client.url)
        page.click("text=a disguised one")
        expect(page.locator("#problem")).to_contain_text("needs an API key")
        page.fill("#key", "secret")
        expect(page.locator("#marked mark")).to_contain_text("1d10t")
        expect(page.locator("#problem")).to_be_hidden()


def test_the_reference_shows_each_endpoint_with_an_example_that_works(client, page):
    page.goto(f"{client.url}/docs")
    operations = page.locator(".operation")
    expect(operations).to_have_count(3)
    expect(operations.first).to_contain_text("results[].spans[].start")
    for operation in operations.all():
        operation.get_by_role("button").click()
        expect(operation.locator("pre")).to_contain_text("200 {")
