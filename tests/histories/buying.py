"""The moves of a history up to a sale: buyers, their banks, Stripe and the clock."""

from contextlib import nullcontext, suppress
from dataclasses import replace

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from models.orders import Channel
from rules.actors import BUYER, COMMAND_LINE
from rules.errors import ShopError
from sandbox.errors import ApiError
from services.checkout import checkout
from services.orders import attempts, orders, quotes
from services.orders.placing import Buyer
from services.orders.quotes import Cart
from services.payments import sessions, stages
from tests.histories import owner, reckoning
from tests.histories.choices import (
    CALLS,
    CATALOGUE,
    afterwards,
    awkward_payments,
    carts,
    faults_on,
    methods,
    mischief,
    picks,
    ways,
)
from tests.histories.staff import Staff
from tests.support import stripe_side as side
from tests.support.mischief import before_step, crash, meanwhile
from tests.support.world import DAY, MINUTE, World


def pick(things, back):
    """Counting back from the newest, which is where most of the action is."""
    return things[-1 - back % len(things)]


class Buying(RuleBasedStateMachine):
    def __init__(self, rig, tally):
        super().__init__()
        self.tally = tally
        self.world = World(rig).__enter__()
        self.stripe = self.world.stripe
        self.world.load(CATALOGUE)
        self.world.api.issue_code(percent=10, code="TENTH")
        self.world.api.issue_code(percent=100, code="FREE")
        self.world.api.issue_code(percent=20, code="LAUNCH", uses=3, per_customer=1)
        owner.join(self.world)
        self.orders, self.pages = [], []
        self.record, self.staff, self.generous = reckoning.Record(), Staff(self.world), False

    def run(self, action, trouble=None):
        """Run something of the shop's, perhaps with a crash or another actor between two steps."""
        interruptions = {
            "crash": crash,
            "webhooks": meanwhile(self.stripe.deliver_events),
            "sweep": meanwhile(self.world.work),
            "lapse": meanwhile(lambda: self.world.wait(11 * MINUTE)),
            "pay": meanwhile(lambda: self.pages and self.pay_page(self.pages[-1], side.INDIA)),
        }
        kind, number = trouble or (None, None)
        with (
            before_step(self.world.app, number, interruptions[kind])
            if kind
            else nullcontext([]) as happened
        ):
            action()
        self.record.crashes += bool(happened) and kind == "crash"

    def service(self, action, trouble=None):
        def in_app():
            with self.world.app.app_context(), suppress(ShopError):
                action()

        self.run(in_app, trouble)

    def code_for(self, code):
        if code != "CREDIT":
            return code
        wallets = self.world.sql("SELECT code FROM grants WHERE kind = 'credits' ORDER BY id")
        return wallets[-1][0] if wallets else None

    def newest_gift_card(self):
        cards = self.world.sql("SELECT code FROM grants WHERE kind = 'gift_card' ORDER BY id")
        return cards[-1][0] if cards else None

    def with_real_codes(self, cart):
        gift_card = cart.gift_card and self.newest_gift_card()
        return replace(cart, code=self.code_for(cart.code), gift_card=gift_card)

    def open_page(self, order, method):
        if order.public_id not in self.orders:
            self.orders.append(order.public_id)
        if (
            url := sessions.open_url(order, method if method in order.methods else "card", BUYER)
        ) not in self.pages:
            self.pages.append(url)

    @initialize(
        outlives=st.booleans(),
        turns_paid=st.booleans(),
        thaws=st.booleans(),
        generous=st.booleans(),
        stripe_tax=st.booleans(),
    )
    def open_shop(self, outlives, turns_paid, thaws, generous, stripe_tax):
        self.world.configure(stripe_tax=stripe_tax)
        self.generous = generous
        self.stripe.switches.partial_loss_allows_refunds = thaws
        self.stripe.switches.approval_outlives_page = outlives
        self.stripe.switches.session_turns_paid_on_capture = turns_paid

    @rule(
        browser=st.sampled_from(["ann", "bob", "cy"]), cart=carts, method=methods, trouble=mischief
    )
    def buy(self, browser, cart, method, trouble):
        """For a browser that has an open order, this resumes it or edits its cart."""
        cart = self.with_real_codes(cart)

        def check_out():
            own = orders.current_for(browser)
            shown = quotes.price(cart, own_order=own).quote.fingerprint
            last = None if browser == "bob" else own  # Bob's cart never knows of his order
            buyer = Buyer(
                f"{browser}@example.com", Channel.SHOP, None, cart.country, browser=browser
            )
            self.open_page(checkout.for_visitor(cart, buyer, "card", shown, last), method)

        self.service(check_out, trouble)

    @rule(cart=carts, method=methods, trouble=mischief)
    def open_a_staff_link(self, cart, method, trouble):
        buyer = Buyer("link@example.com", Channel.LINK, None, cart.country)
        cart = self.with_real_codes(replace(cart, code=None))
        self.service(
            lambda: self.open_page(checkout.for_seller(cart, buyer, "card", COMMAND_LINE), method),
            trouble,
        )

    @precondition(lambda self: self.orders)
    @rule(
        which=picks, method=methods, give_up=st.sampled_from([False, False, True]), trouble=mischief
    )
    def use_the_order_page(self, which, method, give_up, trouble):
        def act():
            order = orders.by_id(pick(self.orders, which))
            stages.buyer_is_looking(order, back_from_stripe=False)
            checkout.withdraw(order, BUYER) if give_up else self.open_page(order, method)

        self.service(act, trouble)

    def pay_page(self, url, way, *, approved=True):
        offered = self.stripe.session(url)["payment_method_types"]
        method = way if way in offered else offered[0]
        with self.world.app.app_context():
            order = orders.by_id(self.stripe.session(url)["client_reference_id"])
            in_time = stages.stage_of(order) == "payable" and order.checkout_url == url
        with suppress(ApiError):
            self.stripe.begin_approval(url, way, method=method)
            if approved:
                self.stripe.approve(url)
                if way == side.INDIA and in_time:
                    self.record.paid_in_time.add(order.public_id)

    @precondition(lambda self: self.pages)
    @rule(which=picks, way=ways, then=afterwards, trouble=mischief)
    def pay(self, which, way, then, trouble):
        still_open = [url for url in self.pages if self.stripe.session(url)["status"] == "open"]
        self.pay_page(url := pick(still_open or self.pages, which), way)
        self.hear_of(url, then, trouble)

    @precondition(lambda self: self.pages)
    @rule(which=picks, then=afterwards, trouble=mischief)
    def try_stolen_cards(self, which, then, trouble):
        for _ in range(6):
            self.pay_page(url := pick(self.pages, which), side.DECLINED)
        self.hear_of(url, then, trouble)

    def hear_of(self, url, then, trouble):
        if then == "webhook":
            self.run(self.stripe.deliver_events, trouble)
        elif then == "return":
            self.come_back(len(self.pages) - 1 - self.pages.index(url), trouble)

    @initialize(**awkward_payments)
    def begin_awkwardly(self, **how):
        self.a_payment_comes_awkwardly(**how)

    @rule(**awkward_payments)
    def a_payment_comes_awkwardly(self, items, method, way, timing, fault, then, trouble):
        cart, before = Cart(items, "IN"), len(self.pages)
        self.buy(f"buyer-{len(self.orders)}", cart, method, None)
        for url in self.pages[before:]:
            if timing != "in time":
                self.world.wait(11 * MINUTE)
            if timing == "after a rival":
                self.someone_simply_buys(cart)
            if fault:
                self.stripe_misbehaves(fault)
            self.pay_page(url, way)
            self.hear_of(url, then, trouble)

    @precondition(lambda self: self.pages)
    @rule(which=picks, way=ways, wait=st.sampled_from([0, 9 * MINUTE, 38 * MINUTE]))
    def start_an_approval(self, which, way, wait):
        self.world.wait(wait)
        self.pay_page(pick(self.pages, which), way, approved=False)

    @precondition(lambda self: self.stripe.account.all("payment_intent"))
    @rule(succeeds=st.booleans())
    def banks_answer(self, succeeds):
        for url in self.pages:
            with suppress(ApiError):
                self.stripe.finish_debit(url, succeeds=succeeds)
            with suppress(ApiError):
                self.stripe.approve(url)

    @precondition(lambda self: self.pages)
    @rule(which=picks, trouble=mischief)
    def come_back(self, which, trouble):
        session_id = self.stripe.session(pick(self.pages, which))["id"]
        self.service(lambda: stages.buyer_returns(attempts.by_session(session_id)), trouble)

    @rule(
        seconds=st.sampled_from([15, 11 * MINUTE, 11 * MINUTE, 31 * MINUTE, DAY, 8 * DAY]),
        worker=st.booleans(),
        trouble=mischief,
    )
    def time_passes(self, seconds, worker, trouble):
        self.world.skip(seconds)
        self.record.faults += seconds > 7 * DAY  # an authorisation runs out
        self.record.old_news |= owner.sales_that_may_go_untold(self.world)
        if worker:
            self.run(self.world.work, trouble)

    @precondition(lambda self: self.stripe.courier.events)
    @rule(how=st.sampled_from(["deliver", "reverse", "drop", "repeat"]), trouble=mischief)
    def events_arrive(self, how, trouble):
        held = self.stripe.drop_events()
        chosen = {
            "deliver": held,
            "reverse": held[::-1],
            "drop": [],
            "repeat": self.stripe.courier.events[-6:],
        }[how]
        self.run(
            lambda: [self.stripe.courier.deliver(each, under_new_id=True) for each in chosen],
            trouble,
        )

    @rule(fault=faults_on(CALLS))
    def stripe_misbehaves(self, fault):
        self.record.faults += 1
        self.stripe.fail(**fault)

    @rule(cart=carts)
    def someone_simply_buys(self, cart):
        """So that histories soon have paid seats, packs and full dates to work on."""
        before = len(self.pages)
        self.buy(f"buyer-{len(self.orders)}", replace(cart, country="IN"), "card", None)
        for url in self.pages[before:]:
            self.pay_page(url, side.INDIA)
        self.stripe.deliver_events()
