import pytest

from tests.support.keeping import Keeper


@pytest.fixture
def shop(world, tmp_path):
    return Keeper(world, tmp_path / "data")


@pytest.fixture
def bucket_shop(shop, bucket):
    shop.use(bucket.url)
    return shop
