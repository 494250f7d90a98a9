"""Accessibility checks of a page in the browser."""

from axe_playwright_python.sync_playwright import Axe


def find_serious_violations(session):
    """Return the rule and the HTML of each serious or critical violation that axe reports."""
    violations = Axe().run(session.page).response["violations"]
    return [
        (violation["id"], node["html"][:200])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
