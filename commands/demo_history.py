"""Give the demo shop a past. Everything goes through the real services and the sandbox."""

import json
import random
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from io import BytesIO
from itertools import cycle

from gateways import clock
from models import NurtureStep, Order
from models.access import Role
from models.orders import Channel
from rules.actors import BUYER, COMMAND_LINE
from rules.catalogue_entries import entry_of_product, entry_of_shop
from rules.items import Item
from rules.quote import Discount
from rules.text import folded
from sandbox import paying
from sandbox.courier import signature
from sandbox.methods import number_for
from sandbox.state import State
from services import visits, worker
from services.books import fetching
from services.catalogue import catalogue, files
from services.checkout import bookings, checkout
from services.classes import door
from services.grants import codes
from services.nurture import steps
from services.orders import orders
from services.orders.placing import Buyer
from services.orders.public_order import PublicOrder
from services.orders.quotes import Cart
from services.payments import returns, sessions, stripe_events
from services.staff import team

OWNER, DOOR = "owner@shop.example", "door@shop.example"

_CARDS = {"declined": "4000003560009991", "expiring": "4000000000000341"}
# Visitors from each country on an average day.
_VISITORS = {"GB": 9, "US": 7, "DE": 3, "IN": 14, "NG": 6, "BR": 4, "ID": 260, "PH": 3, "FR": 1}
_FIRST_NAMES = (
    "Asha Björn Chloé Dev Elena Femi Grace Hiro Imani Jonas Kiran Lucía Mei Noor Omar".split()
)
_LAST_NAMES = ["Example", "Sample", "Specimen", "Instance"]
# Checkouts take these sources and campaigns in turn.
_CAMPAIGNS = (
    ("newsletter", "new-term"),
    (None, None),
    ("instagram", "new-term"),
    ("newsletter", "exam-season"),
    (None, None),
)
_WHEEL_TEACHER, _GLAZE_TEACHER = "Petra Example", "Quentin Sample"
_SAMPLE_PAPERS = {
    "numerical-pack": b"Question 1. A price of 15 falls by 65%. What is it now?\n",
    "verbal-pack": b"Question 1. Kiln is to clay as oven is to what?\n",
}
_PACK, _WORKSHOP = Item(product="numerical-pack"), Item(date="interview-march")


class History:
    def __init__(self, sandbox: State) -> None:
        self._sandbox = sandbox
        self._now = datetime.now(UTC)
        self._names = [f"{first} {last}" for last in _LAST_NAMES for first in _FIRST_NAMES]
        random.Random(1).shuffle(self._names)
        self._campaigns = cycle(_CAMPAIGNS)

    def make(self, password: str) -> None:
        self._sandbox.courier.mode = "hold"
        self._charge_tax()
        self._count_visitors()
        self._sign_up_members()
        self._go_to(days=6)
        self._actor = team.add(OWNER, Role.OWNER, COMMAND_LINE, password=password).actor
        team.add(DOOR, Role.DOOR, COMMAND_LINE, password=password)
        self._add_todays_class()
        self._add_evenings()
        offer = {
            "hours": 0,
            "subject": "A tenth off your first order",
            "message": "Thank you for looking round.",
            "valid_days": 7,
        }
        steps.save(NurtureStep(), Discount(percent=10), self._actor, **offer)
        for slug, text in _SAMPLE_PAPERS.items():
            files.add(catalogue.product_row(slug), "sample-paper.txt", BytesIO(text), self._actor)
        self._sell_packs()
        self._sell_from_the_price_list()
        self._hold_an_evening()
        self._refuse_some()
        self._fill_todays_class()
        self._go_to(minutes=3)
        self._check_out([Item(date="wheel-april", seats=2)], "GB")
        bookings.book(
            Cart([Item(date="interview-march", seats=3)]), self._buyer(Channel.LINK), self._actor
        )
        self._fetch_from_stripe()
        self._go_to()
        clock.set_to(None)
        self._sandbox.account.stopped_at, self._sandbox.courier.mode = None, "send"

    def _charge_tax(self) -> None:
        shop = catalogue.current()
        seller = "Kiln & Quiz Ltd\n1 Example Street, London\nA sample shop, with no VAT number"
        ebook = entry_of_product(shop, shop.products["verbal-pack"]) | {"tax_rate": 0}
        details = entry_of_shop(shop) | {"tax_rate": 20, "seller": seller}
        catalogue.apply({"shop": details, "products": {"verbal-pack": ebook}})

    def _fetch_from_stripe(self) -> None:
        fetching.begin()
        while fetching.progress().is_under_way:
            clock.set_to(clock.now() + timedelta(seconds=1))
            worker.run_fetches()

    def _count_visitors(self) -> None:
        chance = random.Random(1)
        for days in range(7):
            clock.set_to(self._now - timedelta(days))
            for country, usual in _VISITORS.items():
                for number in range(round(usual * chance.uniform(0.6, 1.4))):
                    visits.count(catalogue.current(), country, f"{country} {number}")
        visits.save()

    def _add_todays_class(self) -> None:
        starts = (self._now + timedelta(hours=1)).replace(minute=0, second=0, microsecond=0)
        dates = [{"ref": "glazing-today", "starts": starts, "capacity": 10}]
        glazing = {
            "kind": "class",
            "name": "Glazing session",
            "price": 28,
            "minutes": 120,
            "teacher": _GLAZE_TEACHER,
            "dates": dates,
        }
        glazing["description"] = "Bring your fired pots, and leave them ready for the kiln."
        catalogue.apply(
            {"products": {"glazing": glazing}}, self._actor, "Added the glazing session"
        )

    def _sign_up_members(self) -> None:
        """They join long enough ago that each has since renewed, or failed to."""
        self._go_to(days=33)
        for plan, card in (
            ("club", "GB"),
            ("regular", "GB"),
            ("club", "expiring"),
            ("library", "DE"),
        ):
            self._pay(self._check_out([Item(plan)], "DE" if card == "DE" else "GB"), card)

    def _add_evenings(self) -> None:
        """The sample dates are years away, beyond any period that a member has paid for."""
        shop = catalogue.current()
        starts = shop.midnight_before(self._now) + timedelta(days=3, hours=18)
        entry = entry_of_product(shop, shop.products["drop-in"])
        past = (self._now - timedelta(days=3, hours=12)).replace(minute=0, second=0, microsecond=0)
        entry["teacher"] = _WHEEL_TEACHER
        entry["dates"] = [
            {"ref": "past-evening", "starts": past, "capacity": 6, "teacher": _GLAZE_TEACHER},
            {"ref": "members-evening", "starts": starts, "capacity": 8},
        ]
        catalogue.apply({"products": {"drop-in": entry}}, self._actor, "Added two evenings")

    def _hold_an_evening(self) -> None:
        """A past class with four seats sold, of which three were checked in."""
        party = self._buy([Item(date="past-evening", seats=4)])
        self._go_to(days=3, hours=12)
        for code in PublicOrder.of(orders.by_id(party.public_id)).passes[:3]:
            door.check_in("past-evening", code, self._actor)

    def _sell_packs(self) -> None:
        for country in ("GB", "US", "DE", "US", "IN", "NG", "BR"):
            self._buy([_PACK], country)
        self._go_to(days=5)
        for card in ["declined"] * 6 + [None] * 2:
            order = self._check_out([_PACK], "IN")
            if card:
                self._pay(order, card)
        self._go_to(days=5, hours=-22, seconds=-1)  # they lapse while their pages are still open

    def _sell_from_the_price_list(self) -> None:
        self._go_to(days=4)
        launch = Discount("LAUNCH", percent=20, products=["glaze-app"], per_customer=1)
        codes.issue(launch, self._actor, codes.Conditions(uses=50))
        self._buy([Item("glaze-app", variant="team")], code="LAUNCH")
        self._buy([Item("everything")])
        gift = self._buy([Item("gift")])
        hand = ({"Which hand do you lead with?": "Left"},)
        family = [
            Item(
                date="family-march",
                names=(self._names.pop(),),
                answers=hand,
                variant=variant,
                add_ons=("firing",),
            )
            for variant in ("default", "child")
        ]
        card = PublicOrder.of(orders.by_id(gift.public_id)).gift_cards[0]
        self._buy(family, gift_card=card)

    def _refuse_some(self) -> None:
        self._go_to(days=3)
        made = codes.issue(Discount(percent=15), self._actor, copies=6)
        self._pay(self._check_out([_WORKSHOP], "IN", made[0].code), "US")
        refused = self._check_out([_PACK], "IN", made[1].code)
        self._pay(refused, "GB")
        self._pay(self._check_out([_PACK], "IN", made[1].code, again=refused), "IN")
        self._check_out([_WORKSHOP], "DE", made[2].code)

    def _fill_todays_class(self) -> None:
        self._go_to(days=1)
        for seats, named in ((2, 2), (3, 1), (1, 0)):
            names = tuple(self._names.pop() for _ in range(named))
            party = self._buy([Item(date="glazing-today", seats=seats, names=names)])
            if seats == 3:
                returns.refund(party, [party.lines[-1].id], self._actor)
        late = self._check_out([Item(date="glazing-today")], "GB")
        self._go_to(days=1, minutes=-15)
        self._pay(late, "GB")
        self._go_to(minutes=10)
        bookings.book(Cart([Item(date="glazing-today")]), self._buyer(Channel.STAFF), self._actor)

    def _buyer(
        self, channel: Channel, country: str | None = None, name: str | None = None
    ) -> Buyer:
        name = name or self._names.pop()
        return Buyer(f"{folded(name).replace(' ', '.')}@example.com", channel, name, country)

    def _check_out(
        self,
        items: list[Item],
        country: str,
        code: str | None = None,
        again: Order | None = None,
        gift_card: str | None = None,
    ) -> Order:
        buyer = self._buyer(Channel.SHOP, country, again.name if again else None)
        source, campaign = (
            (again.utm_source, again.utm_campaign) if again else next(self._campaigns)
        )
        buyer = replace(buyer, utm_source=source, utm_campaign=campaign)
        order = checkout.for_seller(
            Cart(items, country, code=code, gift_card=gift_card), buyer, "card", BUYER
        )
        sessions.open_url(order, "card", BUYER)
        return order

    def _buy(
        self,
        items: list[Item],
        country: str = "GB",
        code: str | None = None,
        gift_card: str | None = None,
    ) -> Order:
        """Check out, and pay with a card from the same country."""
        order = self._check_out(items, country, code, gift_card=gift_card)
        self._pay(order, country)
        return order

    def _pay(self, order: Order, card: str) -> None:
        account = self._sandbox.account
        with account.lock:
            session = account.get("checkout.session", order.attempts[-1].session_id or "")
            paying.pay(account, session, "card", _CARDS.get(card) or number_for(card))
        self._catch_up()

    def _go_to(self, **ago: float) -> None:
        clock.set_to(moment := self._now - timedelta(**ago))
        self._sandbox.account.stopped_at = moment.timestamp()
        self._catch_up()

    def _catch_up(self) -> None:
        courier = self._sandbox.courier
        for event in courier.take_held():
            payload = json.dumps(event).encode()
            stripe_events.receive(payload, signature(payload, courier.secret, int(time.time())))
        for task in worker.TASKS:
            task()
