import pytest

from ponder.inference.discrete.elimination import compiled_kernels as switch


@pytest.fixture
def compiled():
    switch.warm_up()


@pytest.fixture(params=["compiled", "plain"])
def kernels(request, monkeypatch):
    """Runs a test with each form of the kernels."""
    switch.warm_up()
    loaded = dict(switch.ready)
    if request.param == "plain":
        monkeypatch.setattr(switch, "pays", lambda function, seconds: False)
        switch.ready.clear()
    yield request.param
    switch.ready.update(loaded)
