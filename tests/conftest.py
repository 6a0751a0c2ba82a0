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
