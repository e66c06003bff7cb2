from tests.support.price_list import APP, change
from tests.support.world import MINUTE


def test_the_pricing_page_stops_offering_a_variant_that_has_sold_out(world):
    change(world, "glaze-app", variants={"launch": {"name": "Launch", "price": 9, "limit": 1}})
    assert "Launch, £9, while they last" in world.visitor().get("/pricing").text
    world.buy(APP | {"variant": "launch"})
    world.skip(MINUTE)
    assert "Launch" not in world.visitor().get("/pricing").text
