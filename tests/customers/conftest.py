import pytest

from tests.support.price_list import price_list
from tests.support.studio import studio


@pytest.fixture
def staff(world):
    """Not an owner. The shop has a studio's classes and the whole price list."""
    world.load(studio())
    world.load(price_list())
    return world.staff("staff")
