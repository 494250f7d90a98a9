"""Running the pages without a browser, through Streamlit's AppTest."""

import time
from unittest.mock import patch

from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from vizbow.jobs.queue import get_job_status, list_jobs
from vizbow.runtime.paths import TOP_LEVEL

TIMEOUT_SECONDS = 240


def open_page(page, /, **query):
    """Run `page` with the query parameters in `query` and with its formulas expanded."""
    app = AppTest.from_string("import app\napp.main()", default_timeout=TIMEOUT_SECONDS)
    app.query_params.update(query)
    app.session_state["formulas"] = True
    # AppTest would scan every installed package for components. Ours register themselves.
    with patch.object(BidiComponentManager, "discover_and_register_components"):
        app.switch_page(str(TOP_LEVEL / "pages" / f"{page}.py")).run()
    return assert_no_exception(app)


def assert_no_exception(app):
    assert not app.exception, [(error.value, error.stack_trace) for error in app.exception]
    return app


def assert_page_complete(app):
    """The formulas come last, so a page that shows them has run to its end."""
    assert not app.warning, get_messages(app)
    assert app.get("bidi_component")
    assert app.latex, get_visible_text(app)
    assert any("def " in block.value for block in app.code)


def get_messages(app):
    return " ".join(message.value for message in [*app.warning, *app.info, *app.toast])


def get_visible_text(app):
    texts = (element.value for element in [*app.subheader, *app.caption])
    return " ".join([get_messages(app), *texts])


def wait_for_jobs(workspace, timeout=120):
    deadline = time.monotonic() + timeout
    while any(get_job_status(job).is_active for job in list_jobs(workspace)):
        assert time.monotonic() < deadline, f"A job is still active after {timeout} s."
        time.sleep(0.05)


def get_canvas_text(app):
    """Return the payloads of all canvases and sliders, in which their ASCII texts are readable."""
    payloads = (element.proto.SerializeToString() for element in app.get("bidi_component"))
    return b" ".join(payloads).decode("ascii", errors="replace")
