"""What the tests of the web page share."""

from axe_playwright_python.sync_playwright import Axe

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}
# The catalogue holds this volume whole, so a work that it lacks is not found.
VOLUME = [
    {"title": "Tidal Clocks for Wading Robots", "authors": ["Ada Marlowe", "Zoë Prado"], "venue": "ICML", "year": 2021, "pages": "1-12"},
    {"title": "Learning Tidal Clocks from Moonlight", "authors": ["Daniel Okonjo"], "venue": "ICML", "year": 2021},
]  # fmt: skip
INVENTED = "Tidal Clocks for Swimming and Diving Machines"
_TOO_SMALL = """() => [...document.querySelectorAll("button, select, textarea, summary, nav a, label.choice, [role=button], [type=search]")]
    .filter((control) => control.checkVisibility())
    .filter((control) => { const box = control.getBoundingClientRect(); return box.height < 43.5 || box.width < 43.5 })
    .map((control) => control.outerHTML)"""


def assert_accessible(page):
    assert Axe().run(page).response["violations"] == []


def assert_fits_a_phone(page):
    assert page.evaluate("() => document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    assert page.evaluate(_TOO_SMALL) == []


def copied_by(page, name):
    page.evaluate("() => navigator.clipboard.writeText('')")
    page.get_by_role("button", name=name).last.click()
    while not (text := page.evaluate("() => navigator.clipboard.readText()")):
        assert "Nothing was copied" not in page.locator("#announcement").inner_text()
    return text
