"""The email for each sale, to those who have chosen it."""

from models import Job, Order, Payment, StaffMember
from models.database import db
from models.orders import Channel
from models.payments import PaymentKind
from models.states import OrderState
from rules.money import show
from rules.wording import listed
from services import locks
from services.catalogue import catalogue
from services.mail.post import Letter, Row, Section
from services.staff import mail_choices
from services.staff_mail import alerts

_CHANNELS = {
    Channel.SHOP: "in the shop",
    Channel.API: "through your app",
    Channel.LINK: "by a payment link",
    Channel.STAFF: "by staff",
}


def letter(job: Job) -> Letter | None:
    member = db.session.get(StaffMember, job.subject_id)
    if not (member and member.may_see_sales and member.wants_sale_mail):
        return None
    order, shop = locks.read_by_id(int(job.occasion)), catalogue.current()
    news = f"{'Renewal' if order.is_renewal else 'New sale'}: {show(order.total, order.currency)}"
    first, *others = dict.fromkeys(line.product.name for line in order.main_lines)
    facts = [Row(_buyer(order)), Row(_how(order))]
    if order.state is not OrderState.PAID:
        facts.append(Row(f"Its state is now: {order.outcome}."))
    return Letter(
        member.email,
        # Without the buyer's name: a subject is kept in logs and shown on locked phones.
        f"{news}, {first}{' and more' if others else ''} (order {order.public_id})",
        [],
        ("Open the order", alerts.link_to(order)[1]),
        heading=(news, f"Order {order.public_id} · {shop.when(job.created_at)}"),
        sections=[Section("", facts)],
        receipt=order,
        why_sent="You chose an email for each sale.",
        turn_off=mail_choices.link_to_turn_off(),
        is_test=not order.live,
    )


def _buyer(order: Order) -> str:
    if order.anonymised_at:
        return "The buyer's details have been erased."
    known = ", ".join(filter(None, (order.name, order.email)))
    return f"Buyer: {known}" if known else "The buyer gave no name or email address."


def _how(order: Order) -> str:
    sold = "Renewed" if order.is_renewal else "Sold"
    if not order.is_renewal:
        sold += " at the door" if order.is_walk_in else f" {_CHANNELS[order.channel]}"
    ways = [_way(each) for each in order.tenders if each.amount]
    if any(line.by_credit for line in order.lines):
        ways.append("with credits")
    if any(line.membership_id for line in order.lines):
        ways.append("by a membership")
    return f"{sold}, and paid {listed(ways)}." if ways else f"{sold}, with nothing to pay."


def _way(tender: Payment) -> str:
    return "through Stripe" if tender.kind is PaymentKind.STRIPE else tender.kind.how
