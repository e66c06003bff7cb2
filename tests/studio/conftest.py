import pytest

from tests.support.studio import studio


@pytest.fixture
def world(world):
    world.load(studio())
    yield world
    world.finish()
    assert world.audit(stripe=True) == []
