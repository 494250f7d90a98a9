"""The web server's routes, middleware and start-up tasks."""

import gc
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import PurePath

from starlette.middleware import Middleware
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from vizbow.inspection.features import FeatureView
from vizbow.inspection.words import find_strongest_words
from vizbow.jobs.fitted import fit_encoder_inline
from vizbow.pipeline.trace import trace_image
from vizbow.recipe.presets import DEFAULT_PRESET, get_preset
from vizbow.runtime.process import configure_process
from vizbow.ui.canvas.component import STATIC_DIRECTORY, STATIC_ROUTE
from vizbow.ui.server import preview, startup
from vizbow.ui.server.identity import VisitorCookie
from vizbow.ui.state.collections import open_collection_key
from vizbow.ui.state.parameters import COLLECTION, SEED


class _VersionedScripts(StaticFiles):
    """Serves `DIGEST/name.js` from one directory, and makes browsers revalidate their copy."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(PurePath(path).name, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


MIDDLEWARE = [Middleware(VisitorCookie)]
ROUTES = [Mount(f"/{STATIC_ROUTE}", _VersionedScripts(directory=STATIC_DIRECTORY)), preview.ROUTE]


@asynccontextmanager
async def run_lifespan(_: object) -> AsyncIterator[None]:
    """Configure the process, and start the announcement and the warm-up in the background."""
    configure_process()
    startup.disable_ip_lookups()
    threading.Thread(target=startup.announce_server, daemon=True).start()
    threading.Thread(target=_warm_caches, daemon=True).start()
    yield


def _warm_caches() -> None:
    """Load the kernels and fit the default encoder while the browser is still starting."""
    recipe = get_preset(DEFAULT_PRESET)
    opened = open_collection_key(COLLECTION.default, SEED.default, edited=False)
    experiment = opened.get_experiment(recipe)
    encoder = fit_encoder_inline(experiment.training_set, recipe)
    trace = trace_image(encoder, experiment.split.train[0], memoise=True)
    FeatureView(trace.image, encoder.stages).select_legible_scale()
    find_strongest_words(trace)
    _ = trace.histogram
    # Numba leaves many objects, and collections that traverse them would make the slider stutter.
    gc.freeze()
