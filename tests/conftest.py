import shutil

import pytest
from click.testing import CliRunner

from vizbow.runtime.paths import TOP_LEVEL
lazy from vizbow.cli import main
lazy from vizbow.features.backbones.weights import serves_visitors


@pytest.fixture(scope="session", autouse=True)
def vizbow_home(tmp_path_factory):
    """Keep the tests out of the user's own runs and caches."""
    with pytest.MonkeyPatch.context() as patch:
        home = tmp_path_factory.mktemp("home")
        patch.setenv("VIZBOW_HOME", str(home))
        yield home


@pytest.fixture(autouse=True)
def reset_visitor_flag():
    """A page that ran for a visitor restricts its process, which here is that of all tests."""
    serves_visitors.clear()


@pytest.fixture
def photos(tmp_path):
    """A directory of three classes with six sample photos each, which a test may change."""
    for name in ("fish", "monuments", "tools"):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for path in sorted((TOP_LEVEL / "sample_data" / name).iterdir())[:6]:
            shutil.copy(path, tmp_path / "photos" / name)
    return tmp_path / "photos"


@pytest.fixture
def vizbow():
    """Run the CLI in this process. An exception that the user would see fails the test."""
    return lambda *arguments: CliRunner().invoke(
        main.vizbow, [str(argument) for argument in arguments], catch_exceptions=False
    )
