"""Take the README's screenshot in Chromium: `python -m tools.make_screenshot`."""

from tempfile import TemporaryDirectory

from benchmarks.page import playground
from perturber.files import SHIPPED

_IMAGES = SHIPPED / "docs" / "images"


def main() -> None:
    with TemporaryDirectory() as cache, playground(cache) as (page, _):
        page.fill("#attack-target", "Egyptian cat")
        page.click("#attack-run")
        page.locator("#attack-status.succeeded").wait_for()
        page.mouse.move(0, 0)
        page.wait_for_timeout(1000)
        page.wait_for_function("!document.querySelector('.picture[aria-busy=true]')", timeout=0)
        page.screenshot(path=_IMAGES / "playground.png")


if __name__ == "__main__":
    main()
