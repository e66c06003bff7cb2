from io import BytesIO

import zxingcpp
from PIL import Image

from tests.support.clients import PACK, seats
from tests.support.mailbox import html_of, text_of
from tests.support.stripe_side import US
from tests.support.world import MINUTE


def test_a_pass_works_with_images_off_and_in_dark_mode(world):
    order = world.buy(seats(), seats(1, "wheel-april"))
    [message] = world.mail.messages
    attached = {part.get_filename(): part.get_content() for part in message.iter_attachments()}
    assert len(order["passes"]) == 2
    for code in order["passes"]:
        image = Image.open(BytesIO(attached[f"pass-{code}.png"])).convert("RGBA")
        assert zxingcpp.read_barcode(image).text == code
        assert image.crop((0, 0, image.width, 40)).getcolors() == [(image.width * 40, (255,) * 4)]
        for body in (text_of(message), html_of(message)):
            assert code in body
            assert order["url"] in body


def test_a_buyers_text_stays_text(world):
    name = "<b>आशा</b> & {{ 7*7 }}"
    order = world.buy(seats(names=[name]), name="Eve\r\nBcc: eve@example.com")
    [message] = world.mail.messages
    assert (message["Bcc"], name in text_of(message)) == (None, True)
    assert "&lt;b&gt;आशा&lt;/b&gt; &amp; {{ 7*7 }}" in html_of(message)
    assert world.visitor().get(order["url"]).text_of(".pass bdi") == name


def test_a_refund_says_whose_pass_has_ended_and_that_the_rest_stands(world):
    order = world.buy(seats(2, names=["Asha", "Ben"]))
    world.api.refund(order, passes=order["passes"][1:])
    world.finish()
    confirmation, refund = map(text_of, world.mail.messages)
    assert "2 × Wheel throwing taster, Sat 9 March 2030, 10:00 GMT: £90" in confirmation
    assert f"10:00 GMT (Ben, pass {order['passes'][1]})" in refund
    assert ("Asha" in refund, "The rest of your order stands." in refund) == (False, True)


def test_a_refusal_says_what_was_ordered_and_which_card_would_do(world):
    world.buy(PACK, country="IN", card=US)
    world.wait(MINUTE)
    [text] = map(text_of, world.mail.messages)
    assert "To pay ₹630, order again in the shop with UPI, or a card issued in India" in text
    assert "1 × Numerical reasoning pack" in text
