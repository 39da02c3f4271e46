import pytest

from tests.web.running import workbench


@pytest.fixture(scope="session")
def server():
    pytest.importorskip("fastapi")
    with workbench() as running:
        yield running
