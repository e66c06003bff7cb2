"""What every template can use."""

import re
from datetime import timedelta
from typing import Any
from urllib.parse import quote, urlencode

from flask import Blueprint, g, request
from flask.blueprints import BlueprintSetupState
from jinja2 import StrictUndefined
from markupsafe import Markup

from blueprints import forms, visitor
from gateways import clock, logs
from models import ClassDate, Order
from rules import card_check, countries, language, markdown, methods, money, wording
from rules.campaigns import is_tag
from rules.catalogue import Catalogue
from rules.products import Variant
from services.catalogue import catalogue
from services.context import absolute_url
from services.customers import purchases
from services.grants import licences, member_terms, stock

blueprint = Blueprint("layout", __name__)


def shop() -> Catalogue:
    return catalogue.current()


def shop_if_any() -> Catalogue | None:
    return None if "has_failed" in g else catalogue.current_if_any()


@blueprint.record_once
def _prepare_templates(state: BlueprintSetupState) -> None:
    jinja = state.app.jinja_env
    jinja.undefined, jinja.trim_blocks = StrictUndefined, True
    jinja.add_extension("jinja2.ext.i18n")
    jinja.policies["ext.i18n.trimmed"] = True
    jinja.install_gettext_callables(  # type: ignore[attr-defined]
        lambda message: language.translations().gettext(message),
        lambda singular, plural, n: language.translations().ngettext(singular, plural, n),
        pgettext=lambda context, message: language.translations().pgettext(context, message),
        newstyle=True,
    )
    jinja.filters.update(
        markdown=markdown.as_html,
        as_text=markdown.as_text,
        summary=markdown.summary,
        in_words=wording.day_in_words,
        listed=wording.listed,
        own_name=language.own_name,
        money=money.show,
        in_sentence=countries.in_sentence,
        method_label=methods.method_label,
        counted=wording.count,
        breakable=_breakable,
        spaced=wording.spaced,
        as_day=wording.as_day,
        as_sentence=wording.as_sentence,
        span=wording.span_in_words,
    )
    jinja.globals.update(
        this_url=_this_url,
        request_id=logs.request_id.get,
        visitor=visitor,
        which_cards=card_check.which_cards,
        version_of=forms.version_of,
        usable=lambda balance: balance.usable_at(clock.now()),
        hours_until=lambda moment: (moment - clock.now()) / timedelta(hours=1),
        variants_on_sale=lambda product: product.variants_on_sale(clock.now()),
        absolute_url=absolute_url,
        is_sold_out=_is_sold_out,
        devices_of=licences.devices,
        key_works=licences.works,
        has_ended=purchases.has_ended,
        what_it_gives=member_terms.what_it_gives,
        countries=countries.COUNTRIES,
        country_names=countries.country_names,
        language=language.language,
    )


@blueprint.app_context_processor
def _for_the_base_layout() -> dict[str, Any]:
    return {
        "shop": shop_if_any(),
    }


def _is_sold_out(variant: Variant, date: ClassDate | None, excluding: Order | None = None) -> bool:
    """A cart asks for each of its seats, so the answer is kept for the request."""
    known: dict[object, bool] = g.setdefault("sold_out", {})
    if (key := (variant.row_id, date, excluding)) not in known:
        known[key] = stock.is_sold_out(variant, date, excluding)
    return known[key]


def _this_url(**changes: object) -> str:
    """This page's address, with some of its query changed.

    A campaign's tags are left out, or the cached pricing page would pass them to other visitors.
    """
    wanted = request.args.to_dict() | changes
    query = {name: value for name, value in wanted.items() if value and not is_tag(name)}
    return f"{quote(request.path)}?{urlencode(query)}".rstrip("?")


def _breakable(text: str) -> Markup:
    """An email address that is too long for its line breaks before its @, or before a dot."""
    return Markup("<wbr>").join(re.split(r"(?=[@.])", text) if "@" in text else [text])
