"""The addresses in an email's text."""

from bs4 import BeautifulSoup

from tests.support.mailbox import html_of
from tests.support.price_list import GIFT, price_list


def test_only_the_shops_own_addresses_are_links(world):
    world.load({"products": {"gift": price_list()["products"]["gift"]}})
    elsewhere = "http://localhost.example/prize"
    gift = {"email": "friend@example.com", "message": f"Look: {elsewhere}"}
    [code] = world.buy(GIFT | {"gift": gift})["gift_cards"]
    world.work()
    letters = {
        each["To"]: BeautifulSoup(html_of(each), "html.parser") for each in world.mail.messages
    }
    printable = f"http://localhost/gift-cards/{code}"
    link = letters["buyer@example.com"].find("a", href=printable)
    assert f"\nPrint it: {printable}" in link.parent.text
    friends = letters["friend@example.com"]
    assert elsewhere in friends.text
    assert [each["href"] for each in friends("a")] == [printable]
