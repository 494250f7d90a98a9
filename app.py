"""The app: `streamlit run app.py`. Each screen is a file in pages/."""

import streamlit as st

from vizbow.ui.navigation import create_pages
from vizbow.ui.server.app import MIDDLEWARE, ROUTES, run_lifespan
from vizbow.ui.shell import run_page, show_error


def main() -> None:
    """Run the page that the URL selects."""
    run_page(st.navigation(create_pages(), position="top"))


app = st.App(
    main, lifespan=run_lifespan, routes=ROUTES, middleware=MIDDLEWARE, on_script_error=show_error
)
