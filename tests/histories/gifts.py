"""The moves of a history that are about gift cards, licence keys, credits and customers."""

from contextlib import suppress
from datetime import timedelta

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from gateways import clock
from rules.actors import BUYER, COMMAND_LINE
from rules.items import Item
from sandbox.errors import ApiError
from services.grants import credit_changes, credits, gift_card_changes, gift_cards, licences
from services.orders.quotes import Cart
from services.upkeep import merging
from tests.histories.buying import pick
from tests.histories.choices import GIFT, gift_card_lives, mischief, picks, steps_back
from tests.histories.machine import Shop
from tests.support import stripe_side as side

CREDIT_STEPS = [-2, -1, 1, 3, "new last day", "credit is spent", "refund", "refund at Stripe"]


# Single moves seldom line up into these, so each history begins with one.
_rare = {
    "what": st.sampled_from(["licence", "launch code", "move", "failed refund"]),
    "steps": steps_back,
    "trouble": mischief,
}


class ShopWithGifts(Shop):
    @initialize(**_rare)
    def begin_with_something_rare(self, **how):
        self.something_rare_happens_and_money_goes_back(**how)

    @rule(**_rare)
    def something_rare_happens_and_money_goes_back(self, what, steps, trouble):
        if what == "licence":
            bought = self.buy_at_home(Cart([Item(product="app", variant="team")], "GB"), True)
            for device in "xyz":
                self.a_key_is_used(device, False, trouble)
        elif what == "launch code":
            for is_paid in (True, False, True, True):  # it has three uses
                cart = Cart([Item(product="verbal-pack")], "GB", code="LAUNCH")
                bought = self.buy_at_home(cart, is_paid, trouble)
        elif what == "move":
            bought = self.buy_at_home(Cart([Item(date="b", add_ons=("glaze",))], "GB"), True)
            if bought:
                self.a_seat_moves(0, trouble)
        else:
            cart = Cart([Item(product="both")], "GB")
            bought = self.buy_at_home(cart, True, card=side.REFUND_FAILS)
            steps = [("refund", 0, True), *steps]
        for step, amount, heard in steps if bought and bought[0] else ():
            self.record.paid_in_time.discard(bought[1])
            with suppress(ApiError):
                self.go_back(*bought, step, amount)
            if heard:
                self.run(self.world.finish, trouble)

    @initialize(**gift_card_lives)
    def begin_with_a_gift_card(self, **how):
        self.a_gift_card_is_bought_and_spent(**how)

    @rule(**gift_card_lives)
    def a_gift_card_is_bought_and_spent(self, items, is_paid, steps, trouble):
        cart = Cart(items, "GB", gift_card="NEWEST")
        bought = {"card": self.buy_at_home(Cart([GIFT], "GB"), True)}
        bought["order"] = self.buy_at_home(cart, is_paid, trouble)
        for which, what, amount in steps:
            if what == "spent again":
                self.buy_at_home(cart, is_paid, trouble)
            elif what in ("adjusted", "voided"):
                self.change_the_gift_card(None if what == "voided" else 1500 - amount, trouble)
            elif (found := bought[which]) and (
                found[0] or ("dispute" not in what and "Stripe" not in what)
            ):
                with suppress(ApiError):
                    self.go_back(*found, what, amount)
            self.run(self.world.finish, trouble)

    def buy_at_home(self, cart, is_paid, trouble=None, card=side.UK):
        """Its page, if it has one, and its order."""
        pages, orders = len(self.pages), len(self.orders)
        self.buy(f"buyer-{orders}", cart, "card", trouble)
        url = next(iter(self.pages[pages:]), None)
        if url and is_paid:
            self.pay_page(url, card)
            self.stripe.deliver_events()
        return self.orders[orders:] and (url if is_paid else None, self.orders[-1])

    def change_the_gift_card(self, change, trouble):
        def act():
            if (card := gift_cards.find(self.newest_gift_card() or "")) is None:
                return
            if change is None:
                gift_card_changes.void(card, "Lost", COMMAND_LINE)
            else:
                gift_card_changes.adjust(card, change, "A slip", COMMAND_LINE)

        self.record.faults += 1  # a checkout that draws on it may come to nothing
        self.service(act, trouble)

    @rule(steps=st.lists(st.sampled_from(CREDIT_STEPS), min_size=2, max_size=5), trouble=mischief)
    def a_pack_is_bought_and_adjusted(self, steps, trouble):
        bought = self.buy_at_home(Cart([Item(product="two-pack")], "GB"), True)
        self.record.faults += 1  # a checkout that draws on it may come to nothing
        for step in steps:
            if isinstance(step, int) or step == "new last day":
                self.change_the_credits(step, trouble)
            elif bought and bought[0]:
                with suppress(ApiError):
                    self.go_back(*bought, step, 500)
            self.run(self.world.finish, trouble)

    def change_the_credits(self, change, trouble):
        def act():
            if (pack := credits.find(code)) is None:
                return
            if isinstance(change, int):
                credit_changes.adjust(pack, change, "A slip", COMMAND_LINE)
            else:
                tomorrow = clock.now().date() + timedelta(days=1)
                credit_changes.set_last_day(pack, tomorrow, "A slip", COMMAND_LINE)

        code = self.code_for("CREDIT") or ""
        self.service(act, trouble)

    @rule(old=picks, kept=picks, trouble=mischief)
    def two_customers_are_merged(self, old, kept, trouble):
        if known := [
            email for (email,) in self.world.sql("SELECT email FROM customers ORDER BY id")
        ]:
            both = pick(known, old), pick(known, kept + 1)
            self.service(lambda: merging.merge(*both, COMMAND_LINE), trouble)

    @rule(
        device=st.sampled_from("xyz"), frees=st.sampled_from([False, False, True]), trouble=mischief
    )
    def a_key_is_used(self, device, frees, trouble):
        def act():
            for (key,) in keys[-2:]:
                if grant := licences.find(key, "app"):
                    licences.free(grant, device, BUYER) if frees else licences.activate(
                        grant, device
                    )

        keys = self.world.sql("SELECT code FROM grants WHERE kind = 'licence' ORDER BY id")
        self.service(act, trouble)
