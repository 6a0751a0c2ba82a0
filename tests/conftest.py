import json
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ORACLE = Path(__file__).parent / "oracle"


@pytest.fixture(scope="session")
def oracle():
    """R's values, by section."""
    return json.loads((ORACLE / "expected.json").read_text())


@pytest.fixture(scope="session")
def oracle_folder():
    return ORACLE


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Test workers share the cores, and idle BLAS threads spin."""
    import scipy.linalg  # noqa: F401
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)


@pytest.fixture(scope="module", autouse=True)
def no_images(request):
    """Print-quality images take a third of a report's time, so only the tests of reports draw them."""
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name not in ("report", "guards"):
            patch.setattr("gapfit.report.page.png_of", lambda figure: b"")
        yield


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Work in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
