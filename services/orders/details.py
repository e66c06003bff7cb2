"""Names, answers and the language, which can change after an order is placed."""

from collections.abc import Mapping

from models import Line, Order
from models.timeline import TimelineKind
from rules import questions
from rules.actors import Actor
from rules.errors import Invalid
from rules.language import gettext
from services import timeline
from services.locks import lock


def rename(line: Line, name: str, actor: Actor) -> None:
    if line.is_for_the_member and actor.is_buyer:
        raise Invalid(
            gettext("A membership has paid for this seat, so it is for the member alone.")
        )
    with lock(line.order) as order:
        if (name or None) != line.attendee:
            line.attendee = name or None
            timeline.record(
                order, TimelineKind.DETAILS_CHANGED, actor, f"name on pass {line.pass_code}"
            )


def change_language(order: Order, code: str) -> None:
    if code != order.language:
        with lock(order):
            order.language = code


def save_answers(order: Order, answers: Mapping[int, Mapping[str, str]], actor: Actor) -> None:
    """`answers` is by line id. An accepted waiver cannot change, nor a required answer be blank."""
    with lock(order) as locked:
        before = [line.answers for line in order.lines]
        for line in order.lines:
            merged = line.answers | dict(answers.get(line.id, {}))
            accepted = [it for it in line.waivers if it not in line.unaccepted]
            stay = *accepted, *questions.unanswered(line.product.asked, merged)
            line.answers = merged | {it: line.answers[it] for it in stay if it in line.answers}
        if before != [line.answers for line in order.lines]:
            timeline.record(locked, TimelineKind.DETAILS_CHANGED, actor, "answers")
