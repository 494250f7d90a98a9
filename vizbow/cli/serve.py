"""`vizbow app`."""

import os
from collections.abc import Sequence

from streamlit.web import cli as streamlit_cli

from vizbow.runtime.paths import LOOPBACK, TOP_LEVEL


def serve_app(port: int | None, host: str, public_names: Sequence[str], no_browser: bool) -> None:
    """Run Streamlit in this process. Its other settings are in `.streamlit/config.toml`."""
    options = [f"--server.address={host}"]
    if port:
        options.append(f"--server.port={port}")
    if no_browser or "STREAMLIT_SERVER_HEADLESS" not in os.environ:
        options.append(f"--server.headless={no_browser}")
    if public_names or host not in LOOPBACK:
        os.environ["VIZBOW_CLASSROOM"] = "1"
        # Without `public_names`, visitors may use any host name of the machine.
        names = [*public_names, *LOOPBACK] if public_names else ["*"]
        options += [f"--server.allowedHosts={name}" for name in names]
        options.append("--client.showErrorDetails=none")
    command = ["run", str(TOP_LEVEL / "app.py"), *options]
    streamlit_cli.main(command, prog_name="streamlit", windows_expand_args=False)
