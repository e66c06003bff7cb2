"""Random histories of members over months. They are judged by Stripe's books, and not by ours."""

from collections import Counter
from contextlib import nullcontext, suppress
from datetime import datetime, timedelta
from itertools import pairwise

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from gateways import clock
from models.orders import Channel
from rules.actors import BUYER, COMMAND_LINE
from rules.errors import ShopError
from rules.items import Item
from sandbox.errors import ApiError
from sandbox.methods import number_for
from services.checkout import checkout
from services.memberships import cards, changes, period_orders, plan_changes, renewals
from services.memberships.changes import RefundChoice
from services.orders.placing import Buyer
from services.orders.quotes import Cart
from tests.histories.choices import faults_on
from tests.support import books, members
from tests.support import stripe_side as side
from tests.support.mischief import before_step, crash, meanwhile
from tests.support.world import DAY, HOUR, MINUTE, World

BRAZIL = number_for("BR")
_CALLS = [members.CHARGE, side.CAPTURE, side.CANCEL, "GET /v1/payment_intents", "/v1/customers/"]
_PRICES = {"club": (3200, 1600), "regular": (6000, 3000), "library": (12000, 6000)}

_who = st.integers(0, 1)
_cards = st.sampled_from([BRAZIL, BRAZIL, side.UK, side.INDIA, members.SAVED_THEN_DECLINED])
_joining = {
    "plan": st.sampled_from(["club", "club", "regular", "library"]),
    "country": st.sampled_from(["BR", "GB"]),
}
_trouble = st.none() | st.tuples(
    st.sampled_from(["crash", "crash", "worker", "webhooks", "link", "cancel"]), st.integers(0, 16)
)
_booking = {
    "who": _who,
    "days": st.sampled_from([2, 9, 33]),
    "number": st.integers(1, 2),
    "then": st.sampled_from([None, "cancel", "pause", RefundChoice.NOTHING]),
    "trouble": _trouble,
}


class Members(RuleBasedStateMachine):
    def __init__(self, rig, tally):
        super().__init__()
        self.tally, self.world = tally, World(rig).__enter__()
        self.stripe, self.pages, self.crashes = self.world.stripe, [], 0
        members.load_memberships(self.world)
        self.world.turn_parity_on(factors={"BR": 0.5})
        for plan in _PRICES:
            members.change_plan(self.world, plan, regional=True)
        self.members, self.restore, self.was_restored = [], None, False
        # By membership: how many payments Stripe had when it was stopped.
        self.stopped, self.made_while_stopped = {}, set()

    def run(self, action, trouble, who=0):
        def second_worker():
            self.world.skip(6 * MINUTE)
            with self.world.app.app_context():
                renewals.run(None)

        interruptions = {
            "crash": crash,
            "worker": meanwhile(second_worker),
            "webhooks": meanwhile(self.stripe.deliver_events),
            "link": meanwhile(lambda: self.the_link_is_paid(who, BRAZIL, False, None)),
            "cancel": meanwhile(lambda: self.it_is_stopped(who, "cancel")),
        }
        kind, number = trouble or (None, None)
        breaking_in = before_step(self.world.app, number, interruptions[kind]) if kind else None
        with breaking_in or nullcontext([]) as happened:
            action()
        self.crashes += bool(happened) and kind == "crash"

    def with_membership(self, who, action):
        """True if it went through."""
        with self.world.app.app_context(), suppress(ShopError):
            action(changes.by_id(self.members[who].id))
            return True
        return False

    @initialize(
        first=st.fixed_dictionaries(_joining),
        second=st.fixed_dictionaries(_joining),
        late=st.booleans(),
        booking=st.fixed_dictionaries(_booking | {"then": st.none() | _booking["then"]}),
    )
    def two_people_join(self, first, second, late, booking):
        books.set_rate(self.world, 19)
        self.world.skip(16 * DAY * late)  # to the 31st
        for number, how in enumerate((first, second)):
            email = f"member-{number}@example.com"
            self.members.append(members.Member(self.world, card=BRAZIL, email=email, **how))
        self.restore = members.back_up(self.world)
        self.a_member_books(**booking)  # now, since later moves soon leave the last class behind

    @rule(
        who=_who,
        fault=st.none() | faults_on(_CALLS),
        forgets=st.booleans(),
        heard=st.booleans(),
        trouble=_trouble,
    )
    def a_renewal_falls_due(self, who, fault, forgets, heard, trouble):
        self.world.set_clock(max(clock.now(), self.members[who].paid_until) + timedelta(minutes=1))
        if fault:
            self.stripe.fail(**fault)
        self.run(self.renew, trouble, who)
        if forgets:
            self.stripe.desk.forget_keys()
        self.stripe.deliver_events() if heard else self.stripe.drop_events()
        self.world.wait(MINUTE)

    def renew(self):
        with self.world.app.app_context():
            renewals.run(None)

    @rule(
        seconds=st.sampled_from([11 * MINUTE, DAY, 3 * DAY, 25 * DAY, 31 * DAY, 70 * DAY]),
        trouble=_trouble,
    )
    def time_passes(self, seconds, trouble):
        self.world.skip(seconds)
        self.run(self.world.finish, trouble)

    @rule(
        who=_who,
        answer=st.sampled_from(["insufficient_funds"] * 3 + ["stolen_card", "abroad"]),
        mended=st.booleans(),
        trouble=_trouble,
    )
    def a_bank_declines(self, who, answer, mended, trouble):
        members.bank(
            self.world,
            **({"country": "US"} if answer == "abroad" else {"unattended_decline": answer}),
        )
        self.a_renewal_falls_due(who, None, False, True, None)
        if mended:
            members.bank(self.world, unattended_decline=None)
        self.world.skip(DAY)
        self.run(self.renew, trouble, who)
        self.the_link_is_paid(who, BRAZIL, True, None)

    @rule(who=_who, card=_cards, heard=st.booleans(), trouble=_trouble)
    def the_link_is_paid(self, who, card, heard, trouble):
        def pay(membership):
            if order := period_orders.open_order(membership):
                self.pages.append(checkout.open_page(order, "card", BUYER))
                with suppress(ApiError):
                    self.stripe.pay(self.pages[-1], card)

        self.with_membership(who, pay)
        if heard:
            self.run(self.stripe.deliver_events, trouble, who)

    @rule(who=_who, how=st.sampled_from(["cancel", "cancel", "pause", *RefundChoice]))
    def it_is_stopped(self, who, how):
        def stop(membership):
            if how == "cancel":
                changes.cancel(membership, BUYER)
            elif how == "pause":
                changes.pause(membership, None, COMMAND_LINE)
            else:
                back = sum(each.to_send for _, each in changes.refunds_of_ending(membership, how))
                changes.end_now(membership, how, back, COMMAND_LINE)

        if self.with_membership(who, stop):
            self.stopped.setdefault(who, len(self.intents()))

    @rule(
        who=_who,
        stops_first=st.sampled_from([None, "cancel", "pause"]),
        days=st.sampled_from([0, 40]),
    )
    def it_is_resumed(self, who, stops_first, days):
        if stops_first:
            self.it_is_stopped(who, stops_first)
            self.world.wait(days * DAY)
        if self.with_membership(who, lambda it: changes.resume(it, COMMAND_LINE)):
            self.note_charges_while_stopped()
            self.stopped.pop(who, None)

    @rule(who=_who, which=st.integers(0, 4))
    def its_plan_changes(self, who, which):
        def change(membership):
            if options := plan_changes.options(membership):
                plan_changes.change(membership, options[which % len(options)], BUYER)
                self.note_charges_while_stopped()
                if self.was_restored and membership.is_renewing:  # they have agreed afresh
                    self.stopped.pop(who, None)

        self.with_membership(who, change)

    @rule(who=_who, card=_cards)
    def its_card_changes(self, who, card):
        self.with_membership(
            who, lambda it: self.stripe.pay(cards.open_page(it, "http://localhost/"), card)
        )
        self.stripe.deliver_events()

    @rule(**_booking)
    def a_member_books(self, who, days, number, then, trouble):
        after, email = clock.now() + timedelta(days=days), self.members[who].email
        later = "SELECT ref FROM dates WHERE ref LIKE 'drop%' AND ref > :ref ORDER BY ref"
        for (ref,) in self.world.sql(later, ref=f"drop-in-{after:%Y-%m-%d}")[:1]:
            cart, buyer = (
                Cart([Item(date=ref, seats=number)], credits_of=email),
                Buyer(email, Channel.API),
            )
            self.with_membership(
                who,
                lambda _, cart=cart, buyer=buyer: checkout.for_seller(cart, buyer, "card", BUYER),
            )
        if then:
            self.it_is_stopped(who, then)
            self.time_passes((days - 1) * DAY, trouble)

    @rule(who=_who, then=st.sampled_from(["renews", "renews", "cancel", "pause"]), trouble=_trouble)
    def a_backup_misses_something(self, who, then, trouble):
        self.calm_down()
        self.restore = members.back_up(self.world)
        if then == "renews":
            self.a_renewal_falls_due(who, None, True, True, None)
        else:
            self.it_is_stopped(who, then)
        self.a_backup_is_restored(again=False)
        self.a_renewal_falls_due(who, None, True, True, trouble)

    @rule(again=st.booleans())
    def a_backup_is_restored(self, again):
        """Stripe can know only of what the worker has had time to tell it."""
        self.calm_down()
        self.restore()
        self.was_restored = True
        if again:
            self.calm_down()
            self.restore = members.back_up(self.world)

    def calm_down(self):
        self.stripe.mend()
        for gap in (MINUTE, 11 * MINUTE, 3 * HOUR, 7 * HOUR):
            self.world.skip(gap)
            self.world.finish()

    def intents(self):
        return self.stripe.account.all("payment_intent")

    def customer_of(self, who):
        return self.stripe.intent(self.members[who].order["page"])["customer"]

    def note_charges_while_stopped(self):
        for who, known in self.stopped.items():
            theirs = (
                it for it in self.intents()[known:] if it["customer"] == self.customer_of(who)
            )
            self.made_while_stopped |= {each["id"] for each in theirs}

    @invariant()
    def no_card_is_captured_unchecked_or_at_another_price(self):
        for intent in (each for each in self.intents() if each["amount_received"]):
            charge = self.stripe.account.objects[intent["latest_charge"]]
            standard, discounted = zip(*_PRICES.values(), strict=True)
            is_checked = intent["metadata"]["price_region"] != "standard"
            assert intent["capture_method"] == "manual"
            assert intent["amount"] in (discounted if is_checked else standard)
            assert not is_checked or charge["payment_method_details"]["card"]["country"] in (
                "BR",
                "IN",
            )

    def kept(self):
        def is_kept(intent):
            charge = self.stripe.account.objects.get(intent["latest_charge"])
            return charge and charge["amount_captured"] > charge["amount_refunded"]

        return list(filter(is_kept, self.intents()))

    def check_the_books(self):
        self.note_charges_while_stopped()
        assert self.made_while_stopped.isdisjoint(each["id"] for each in self.kept())
        for who, member in enumerate(self.members):
            renewed = (it for it in self.kept() if it["customer"] == self.customer_of(who))
            periods = sorted(
                [*map(datetime.fromisoformat, it["metadata"]["holdfirst_period"].split("/"))]
                for it in renewed
                if "holdfirst_period" in it["metadata"]
            )
            assert all(end <= start for (_, end), (start, _) in pairwise(periods)), periods
            if member.now["status"] == "active":  # unless an outage has left a few days free
                assert member.paid_until > clock.now() or self.world.sql(
                    "SELECT 1 FROM memberships WHERE public_id = :id AND renews_at > paid_until",
                    id=member.id,
                )
        # A restored backup has lost the orders of periods that are over, and what became of them.
        assert self.world.audit(stripe=not self.was_restored) == []
        subjects = {
            message["Message-ID"]: message["Subject"] for message in self.world.mail.messages
        }
        assert len(self.world.mail.messages) <= len(subjects) + self.crashes or self.was_restored
        renewed = Counter(each for each in subjects.values() if "is renewed" in each)
        assert max(renewed.values(), default=1) == 1 or self.was_restored
        books.check_every_month(self.world, has_lost_orders=self.was_restored)

    def teardown(self):
        try:
            self.calm_down()
            self.check_the_books()
            for name, rows in {
                "renewals": "membership_changes WHERE what LIKE 'Renewed%'",
                "past due": "membership_changes WHERE what LIKE '%past due.'",
                "ended": "memberships WHERE state = 'ended'",
                "found at Stripe": "timeline WHERE what = 'found_at_stripe'",
                "cancellations found at Stripe": "membership_changes WHERE what LIKE 'It had%'",
                "authorisations released": "payments WHERE state = 'released'",
                "seats booked": "lines WHERE membership_id > 0",
                "seats released": "lines JOIN seats ON line_id = lines.id "
                "WHERE membership_id > 0 AND state = 'released'",
            }.items():
                self.tally[name] += len(self.world.sql(f"SELECT 1 FROM {rows}"))
            self.tally.update(histories=1, crashes=self.crashes, restored=self.was_restored)
        finally:
            self.world.__exit__()
