"""Read the answers and choices for each seat or copy. Each one's fields share a prefix."""

from collections.abc import Iterator, Sequence

from flask import request

from blueprints import forms
from models import Order
from rules.actors import BUYER
from rules.language import speaking, spoken
from rules.products import Product
from rules.questions import Question
from rules.text import one_line
from services.catalogue import catalogue
from services.checkout.saved_cart import Choice
from services.orders import details

_LONGEST_ANSWER = 500


def posted_answers(
    questions: Sequence[Question], waivers: list[str], prefix: str
) -> dict[str, str]:
    """The answers, by the text of their questions.

    So editing the questions cannot move an answer to another, even while the page is open.
    """
    typed = {
        question.text: answer
        for question in questions
        if (name := _field_of(question.text, f"{prefix}-ask")) in request.form
        and question.takes(answer := one_line(request.form[name])[:_LONGEST_ANSWER])
    }
    return typed | {
        waiver: "accepted" if words == waiver else f"accepted as “{words}”"
        for waiver in waivers
        for words in _wordings_of(waiver)
        if _field_of(words, f"{prefix}-accept") in request.form
    }


def _wordings_of(waiver: str) -> Iterator[str]:
    """A tick counts if it is for the waiver's present words in any of the shop's languages."""
    for code in dict.fromkeys([spoken(), *catalogue.current().offered_languages]):
        with speaking(code):
            words = catalogue.current().as_asked(waiver)
        yield words


def _field_of(words: str, prefix: str) -> str:
    """The name of the field that asked this. Empty if the page did not show it."""
    shown, wanted = request.form.getlist(f"shown-{prefix}"), forms.version_of(words)
    return f"{prefix}-{shown.index(wanted)}" if wanted in shown else ""


def posted_choice(product: Product, prefix: str) -> Choice | None:
    """None if the page offered no choice, or one that the product never had."""
    if (variant := product.variant(request.form.get(f"variant-{prefix}", ""))) is None:
        return None
    ticked = request.form.getlist(f"add_ons-{prefix}")
    return variant.slug, [each.slug for each in product.optional_add_ons if each.slug in ticked]


def save_posted_answers(order: Order) -> None:
    posted = {
        line.id: answers
        for line in order.lines
        if line.seats
        and (answers := posted_answers(line.product.asked, line.waivers, f"seat-{line.id}"))
    }
    if posted:
        details.save_answers(order, posted, BUYER)
