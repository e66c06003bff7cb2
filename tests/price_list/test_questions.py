"""Questions that are required, or a choice from a list."""

from tests.support.price_list import (
    HAND,
    MARCH,
    change,
    hands,
    price_list,
)


def test_a_required_question_takes_only_one_of_its_choices(world, staff):
    visitor = world.visitor()
    for answer in ("", "Both"):
        cart = visitor.check_out(visitor.book(1, MARCH), **{f"{MARCH}-0-ask-0": answer})
        assert f"needs an answer to “{HAND}”" in cart.text
    world.stripe.pay(visitor.check_out(**hands(1)).location)
    world.finish()
    assert staff.spreadsheet(f"/staff/dates/{MARCH}/roster.csv")[0][f"Q: {HAND}"] == "Left"


def test_an_answer_stays_with_its_question_when_another_is_put_before_it(world):
    visitor = world.visitor()
    cart = visitor.book(1, MARCH)
    asked = price_list()["products"]["family-clay"]["questions"]
    change(world, "family-clay", questions=[{"text": "Allergies?", "required": True}, *asked])
    again = visitor.check_out(cart, **hands(1))
    assert "needs an answer to “Allergies?”" in again.text
    assert again.all("[name$=-ask-1] [selected]") == ["Left"]
