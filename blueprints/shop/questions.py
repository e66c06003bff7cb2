"""A class's questions, as form fields. Each seat's fields share a prefix."""

from flask import request

from models import Order
from rules.actors import BUYER
from rules.text import one_line
from services.orders import details

_LONGEST_ANSWER = 500


def posted_answers(questions: list[str], waivers: list[str], prefix: str) -> dict[str, str]:
    """By the question's own words, so that an edit to it cannot change what was answered."""
    typed = {
        question: one_line(request.form[name])[:_LONGEST_ANSWER]
        for index, question in enumerate(questions)
        if (name := f"{prefix}-ask-{index}") in request.form
    }
    ticked = (
        waiver for index, waiver in enumerate(waivers) if f"{prefix}-accept-{index}" in request.form
    )
    return typed | dict.fromkeys(ticked, "accepted")


def save_posted_answers(order: Order) -> None:
    posted = {
        line.id: answers
        for line in order.lines
        if line.seats
        and (answers := posted_answers(line.product.questions, line.waivers, f"seat-{line.id}"))
    }
    if posted:
        details.save_answers(order, posted, BUYER)
