"""Opens pages from disk in Debian's Chromium, or in the Firefox whose path is in FIREFOX. A test
fails if a page logs anything or asks for more."""

import functools
import os

import pytest
from playwright.sync_api import expect, sync_playwright

FIREFOX = os.environ.get("FIREFOX")
GUTTER = 140  # the room for the rows' titles, as in paint.js
expect.set_options(timeout=50_000)

# The places, in pixels of the page, at which the timeline has a colour of the theme.
FIND = """(canvas, tone) => {
  const css = getComputedStyle(canvas).getPropertyValue(`--${tone}`).trim();
  const [r, g, b] = [1, 3, 5].map((at) => parseInt(css.slice(at, at + 2), 16));
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  copy.drawImage(canvas, 0, 0);
  const { data, width } = copy.getImageData(0, 0, canvas.width, canvas.height);
  const [xs, ys] = [new Set(), new Set()];
  let count = 0;
  for (let i = 0; i < data.length; i += 4) {
    if (data[i] !== r || data[i + 1] !== g || data[i + 2] !== b) continue;
    count++;
    xs.add(i / 4 % width);
    ys.add(Math.floor(i / 4 / width));
  }
  return { count, xs: [...xs].sort((a, b) => a - b), ys: [...ys] };
}"""
FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


@functools.cache
def tab():
    """One for all the tests, and what it has logged. The driver ends with the tests' process."""
    driver = sync_playwright().start()
    if FIREFOX:
        # Scroll bars take no room, as in headless Chromium, so both lay a page out alike.
        browser = driver.firefox.launch(
            channel="moz-firefox",
            executable_path=FIREFOX,
            firefox_user_prefs={"ui.useOverlayScrollbars": 1},
        )
    else:
        browser = driver.chromium.launch(executable_path="/usr/bin/chromium")
    page, complaints = browser.new_page(viewport={"width": 1366, "height": 800}), []

    def requested(request):
        if not request.url.startswith("data:") and not request.is_navigation_request():
            complaints.append(request.url)

    page.set_default_timeout(50_000)
    page.on("request", requested)
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(repr(what)))
    return page, complaints


class Reader:
    def __init__(self, shell):
        self.shell = shell
        self.page, self.complaints = tab()
        self.complaints.clear()
        self.page.emulate_media(color_scheme="light")
        self.canvas = self.page.locator("canvas.lanes")
        self.tip = self.page.locator(".tip")
        self.picked = self.page.locator(".picked")

    def open(self, path):
        self.page.goto(path.as_uri())
        self.page.wait_for_selector("main")
        self.page.evaluate(FRAMES)
        return self.page

    def report_on(self, *arguments):
        self.path = self.shell.folder / "report.html"
        self.shell.dump("-o", self.path, *arguments)
        return self.open(self.path)

    def view(self):
        """The times at the timeline's two edges."""
        self.page.evaluate(FRAMES)
        return self.canvas.evaluate("({dataset}) => [Number(dataset.from), Number(dataset.to)]")

    def span(self):
        start, end = self.view()
        return end - start

    def painted(self, tone):
        self.page.evaluate(FRAMES)
        return self.canvas.evaluate(FIND, tone)

    def x_of(self, time):
        start, end = self.view()
        width = int(self.canvas.bounding_box()["width"]) - GUTTER
        return GUTTER + width * (time - start) / (end - start)

    def press(self, *keys):
        self.canvas.focus()
        for key in keys:
            self.page.keyboard.press(key)

    def search(self, text):
        self.page.get_by_label("Search the timeline").fill(text)
        return self.page.locator(".found")

    def column(self, table, title):
        table = self.page.get_by_role("table", name=table, exact=True)
        titles = table.locator("> thead > tr > *").all_text_contents()
        cells = f"> tbody > tr:not(.details) > td:nth-child({titles.index(title) + 1})"
        return table.locator(cells).all_text_contents()


@pytest.fixture
def reader(shell):
    opened = Reader(shell)
    yield opened
    opened.page.evaluate(FRAMES)
    assert not opened.complaints, opened.complaints
