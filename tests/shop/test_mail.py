import ssl
from datetime import UTC, datetime
from email.message import EmailMessage
from io import BytesIO

import icalendar
import pytest
import trustme
import zxingcpp
from aiosmtpd.smtp import AuthResult
from PIL import Image

from gateways import mail
from tests.support.clients import PACK, seats
from tests.support.mailbox import Mailbox, html_of, text_of
from tests.support.stripe_side import US
from tests.support.world import MINUTE


def test_d5_a_pass_works_with_images_off_and_in_dark_mode(world):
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


def test_a_class_comes_with_a_calendar_file_of_its_dates(world):
    order = world.buy(seats(2), seats(1, "wheel-april"))
    [attached] = [
        p for p in world.mail.messages[0].iter_attachments() if p.get_filename() == "classes.ics"
    ]
    for content in (
        attached.get_content(),
        world.visitor().get(f"{order['url']}/classes.ics").response.data,
    ):
        assert [
            (event.start, event.end) for event in icalendar.Calendar.from_ical(content).events
        ] == [
            (datetime(2030, 3, 9, 10, tzinfo=UTC), datetime(2030, 3, 9, 12, tzinfo=UTC)),
            (datetime(2030, 4, 6, 9, tzinfo=UTC), datetime(2030, 4, 6, 11, tzinfo=UTC)),
        ]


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
    assert "You can pay with UPI or a card issued in India" in text
    assert "1 × Numerical reasoning pack" in text


def test_mail_waits_until_a_server_is_set_up(world):
    world.configure(smtp_url=None)
    world.buy(PACK)
    assert world.mail.messages == []
    world.configure()
    world.work()
    assert len(world.mail.messages) == 1


def test_mail_that_is_refused_is_tried_again_and_sent_once(world):
    world.mail.refusing = True
    world.buy(PACK)
    assert world.sql("SELECT error FROM jobs") == [("The mail server answered 451.",)]
    world.mail.refusing = False
    world.wait(MINUTE)
    world.wait(MINUTE)
    assert len(world.mail.messages) == 1


@pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")
@pytest.mark.parametrize("scheme", ["smtps", "smtp+starttls"])
def test_tls_needs_a_trusted_certificate_before_the_password_is_sent(scheme, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    logins, message = [], EmailMessage()
    message["From"] = message["To"] = "a@example.com"

    def sign_in(*details):
        logins.append(tuple(details[-1]))
        return AuthResult(success=True)

    tls = {"ssl_context" if scheme == "smtps" else "tls_context": context}
    with Mailbox(authenticator=sign_in, auth_require_tls=False, **tls) as server:
        url = f"{scheme}://me%40shop:p%2Fw@127.0.0.1:{server.port}"
        with pytest.raises(mail.MailError, match="SSLCertVerificationError"):
            mail.send(url, message)
        authority.cert_pem.write_to_path(tmp_path / "ca.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        mail.send(url, message)
    assert (logins, len(server.messages)) == ([(b"me@shop", b"p/w")], 1)
