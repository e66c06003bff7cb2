"""Emails about a membership, and about credits that will soon expire."""

from collections.abc import Callable, Sequence

from gateways import clock
from models import Balance, Job, Line, Membership, Order
from models.database import db
from models.jobs import JobKind
from models.states import MembershipState, OrderState
from rules.language import gettext, lazy_gettext, ngettext
from rules.money import show
from rules.verdict import Reason
from services.catalogue import catalogue
from services.context import absolute_url
from services.grants import kinds, member_seats, member_terms, membership_state
from services.grants.membership_state import MemberNews
from services.mail.post import Letter
from services.memberships import changes, period_orders, plan_changes, tries
from services.orders import orders
from services.payments import explanations

_ONLY_WHILE = {
    MemberNews.CANCELLED: MembershipState.ENDING,
    MemberNews.PAUSED: MembershipState.PAUSED,
    MemberNews.RESUMED: MembershipState.ACTIVE,
    MemberNews.LINK: MembershipState.ACTIVE,
    MemberNews.PAST_DUE: MembershipState.PAST_DUE,
    MemberNews.LAST_CALL: MembershipState.PAST_DUE,
}
_SUBJECTS = {
    MemberNews.CANCELLED: lazy_gettext("Your membership will end"),
    MemberNews.ENDED: lazy_gettext("Your membership has ended"),
    MemberNews.PAUSED: lazy_gettext("Your membership is paused"),
    MemberNews.RESUMED: lazy_gettext("Your membership goes on"),
    MemberNews.NEW_PLAN: lazy_gettext("Your membership is changing"),
    MemberNews.NEW_PRICE: lazy_gettext("A new price for your membership"),
    MemberNews.NEW_CARD: lazy_gettext("Your new card is saved"),
    MemberNews.CARD_REFUSED: lazy_gettext("We could not keep your new card"),
    MemberNews.RENEWS_SOON: lazy_gettext("Your membership renews soon"),
    MemberNews.LINK: lazy_gettext("Your link to renew"),
    MemberNews.PAST_DUE: lazy_gettext("Your membership needs a payment"),
    MemberNews.LAST_CALL: lazy_gettext("Your membership is about to end"),
}
_ASK_TO_PAY = (MemberNews.LINK, MemberNews.PAST_DUE, MemberNews.LAST_CALL)


def _about_a_membership(job: Job) -> Letter | None:
    membership, news = (
        db.session.get_one(Membership, job.subject_id),
        MemberNews(job.details["news"]),
    )
    state = membership.status_at(clock.now())
    is_outdated = _ONLY_WHILE.get(news, state) is not state
    is_outdated |= news is MemberNews.RENEWS_SOON and not membership.will_continue
    if is_outdated or (membership.ended_at and news is not MemberNews.ENDED):
        return None
    # Translators: an email's subject. %(news)s is such as "Your membership is paused".
    subject = gettext(
        "%(news)s: %(name)s", news=_SUBJECTS[news], name=member_terms.name_of(membership.plan)
    )
    if news in _ASK_TO_PAY:
        return _asking_to_pay(membership, subject)
    is_of_its_plan = news in (MemberNews.NEW_PLAN, MemberNews.NEW_PRICE)
    lost = member_seats.not_covered(membership) if is_of_its_plan and membership.is_renewing else []
    paragraphs = [
        member_terms.what_is_changing(membership) if is_of_its_plan else "",
        _released(lost),
        (membership.card_problem or "") if news is MemberNews.CARD_REFUSED else "",
        _with_any_card(membership) if news is MemberNews.CARD_REFUSED else "",
        member_terms.what_comes_next(membership),
        *changes.ending_sentences(job.details),
        _seats_at_risk(membership) if news in (MemberNews.CANCELLED, MemberNews.PAUSED) else "",
    ]
    link = gettext("See, change or cancel your membership"), membership_state.url_of(membership)
    if news is MemberNews.ENDED:
        link = gettext("Join again"), absolute_url("/pricing")
    elif not membership.is_renewing:
        link = gettext("See your membership"), link[1]
    return Letter(membership.email, subject, list(filter(None, paragraphs)), link)


def _asking_to_pay(membership: Membership, subject: str) -> Letter | None:
    order, shop = period_orders.open_order(membership), catalogue.current()
    page = membership_state.url_of(membership)
    if order is None and membership.state is MembershipState.PAST_DUE:  # it is being replaced
        text = member_terms.what_comes_next(membership)
        return Letter(membership.email, subject, [text], (gettext("See your membership"), page))
    if order is None or order.state is not OrderState.PENDING:
        return None
    amount = show(order.due, order.currency)
    paragraphs = [
        gettext(
            "To keep your membership, please pay %(amount)s by %(day)s.",
            amount=amount,
            day=shop.day(membership.renews_at),
        )
    ]
    if membership.state is MembershipState.PAST_DUE:
        paragraphs = [
            *_what_failed(membership, order),
            member_terms.what_comes_next(membership),
            _seats_at_risk(membership),
        ]
    return Letter(
        membership.email,
        subject,
        list(filter(None, paragraphs)),
        (gettext("Pay %(amount)s", amount=amount), orders.link_of(order)),
        receipt=order,
    )


def _what_failed(membership: Membership, order: Order) -> Sequence[str]:
    if not (failed := tries.failures(order)):
        return []
    payment, again = failed[-1].payment, tries.next_charge_at(membership, order)
    if payment and payment.returned_for is Reason.CARD_COUNTRY:
        why = explanations.why(Reason.CARD_COUNTRY, order)
        refused = gettext("We could not accept your saved card.")
        said = " ".join([refused, why, gettext("You have not been charged.")])
        return [said, _with_any_card(membership)]
    then = gettext("We will not try that card again.")
    if again:
        day = catalogue.current().day(again)
        then = gettext(
            "We will try it again on %(day)s. If you pay first, you are charged only once.", day=day
        )
    what = gettext("We could not charge your saved card.")
    if failed[-1].intent_id:
        what = gettext("Your bank did not let us charge your saved card.")
    return [f"{what} {then}"]


def _with_any_card(membership: Membership) -> str:
    way_on = plan_changes.way_on_with_any_card(membership)
    return f"{way_on}\n{membership_state.url_of(membership)}/plan" if way_on else ""


def _seats_at_risk(membership: Membership) -> str:
    ends_at = max(membership.grace_until or membership.paid_until, clock.now())
    return _released(member_seats.coming_from(membership, ends_at, membership.resumes_at))


def _released(lines: Sequence[Line]) -> str:
    titles = [line.title(catalogue.current()) for line in lines]
    return "\n".join([gettext("These seats are then released:"), *titles]) if titles else ""


def _expiring(job: Job) -> Letter | None:
    balance = db.session.get_one(Balance, job.subject_id)
    grant = balance.grant
    if not (left := balance.usable_at(clock.now())) or balance.reminded_of != grant.valid_until:
        return None
    assert grant.valid_until
    subject = ngettext(
        "Use your %(num)d credit by %(day)s",
        "Use your %(num)d credits by %(day)s",
        left,
        day=catalogue.current().until(grant.valid_until),
    )
    link = gettext("Book a class"), absolute_url(f"/pricing?code={grant.code}")
    return Letter(grant.line.order.email, subject, kinds.describe([grant.line]), link)


WRITERS: dict[JobKind, Callable[[Job], Letter | None]] = {
    JobKind.MAIL_MEMBERSHIP: _about_a_membership,
    JobKind.MAIL_NEW_PRICE: _about_a_membership,
    JobKind.MAIL_EXPIRING: _expiring,
}
