import pytest
from hypothesis import settings
from mien import Analyzer
from support import portrait, running_server

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def analyzer():
    analyzer = Analyzer()
    analyzer.warm_up()
    return analyzer


@pytest.fixture(scope="session")
def face(analyzer):
    """What the library finds in the plain portrait."""
    (face,) = analyzer.analyze(portrait()).faces
    return face


@pytest.fixture(scope="session")
def server(analyzer):
    with running_server() as server:
        yield server


@pytest.fixture(scope="session")
def keyed_server(analyzer):
    """One worker, the keys `one` and `t/w+o=`, and another site's pages allowed."""
    variables = {"MIEN_API_KEYS": "one, t/w+o=", "MIEN_ALLOWED_ORIGINS": "https://app.example"}
    with running_server("--workers", 1, MIEN_LOG_LEVEL="debug", **variables) as server:
        yield server
