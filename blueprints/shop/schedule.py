"""The schedule by week, and joining a waitlist."""

from datetime import date, timedelta
from itertools import groupby

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import Field

from blueprints import forms, visitor
from blueprints.cart_cookie import CartCookie
from blueprints.layout import shop
from rules.quote import MOST_SEATS_FOR_VISITORS
from rules.text import Name
from services import limits
from services.classes import waitlist
from services.shop import dates

blueprint = Blueprint("schedule", __name__)


class WaitlistForm(forms.AddressForm):
    name: Name | None = None
    seats: int = Field(1, ge=1, le=MOST_SEATS_FOR_VISITORS)


@blueprint.get("/schedule")
def page() -> str:
    def day_of(each: dates.Availability) -> date:
        return each.starts_at.astimezone(shop().timezone).date()

    def monday_of(each: dates.Availability) -> str:
        return (day_of(each) - timedelta(days=day_of(each).weekday())).isoformat()

    wanted = {
        product.slug
        for product in shop().on_sale
        if request.args.get("class") in (None, "", product.slug)
    }
    upcoming = [each for each in dates.upcoming() if each.product in wanted]
    weeks = list(dict.fromkeys(map(monday_of, upcoming)))  # only those with something on
    week = next(
        (each for each in weeks if each >= request.args.get("week", "")), weeks[-1] if weeks else ""
    )
    days = groupby((each for each in upcoming if monday_of(each) == week), day_of)
    return render_template(
        "shop/schedule.html",
        weeks=[date.fromisoformat(each) for each in weeks],
        index=weeks.index(week) if weeks else 0,
        days=[(day, list(on_it)) for day, on_it in days],
        region=visitor.browsing_region(shop()),
        cart=CartCookie.load(),
        most_seats=MOST_SEATS_FOR_VISITORS,
    )


@blueprint.route("/dates/<ref>/waitlist", methods=["GET", "POST"])
def join_waitlist(ref: str) -> ResponseReturnValue:
    wanted = dates.get(ref)
    with forms.showing_problems():
        if forms.is_posted():
            form = forms.read(WaitlistForm)
            limits.spend_on_mail(form.email, visitor.address_digest())
            # No regional price for one who has chosen standard prices.
            country = (
                None
                if visitor.opted_out()
                and shop().is_discounted(shop().region_for(visitor.country()))
                else visitor.country()
            )
            waitlist.join(wanted, form.email, form.seats, form.name, country)
            flash(
                "You are on the waitlist, unless you have had an offer for this date or been "
                "taken off its list. We will email you if seats come free.",
                "done",
            )
            return redirect(url_for("pricing.page"), 303)
    return forms.page("shop/waitlist.html", date=wanted)
