"""The funnel, by country, by campaign and by region."""

from collections.abc import Mapping

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from blueprints.layout import shop
from blueprints.staff import lists
from rules.money import show
from rules.search import matches
from rules.wording import spaced
from services import visits
from services.reports import by_campaign, by_country, funnel
from services.reports.period import ChartPeriod

blueprint = Blueprint("funnel", __name__)

_PERIODS = {"7": 7, "": 30, "90": 90, "365": 365}


def _name_of(row: funnel.Funnel) -> str:
    return "Parity prices" if row.region == funnel.PARITY else shop().region_name(row.region)


def _in_words(amounts: Mapping[str, int]) -> str:
    return "; ".join(show(amount, currency) for currency, amount in amounts.items())


_OUTCOMES: lists.Columns = {
    label: lambda row, name=name: row.outcomes[name] for name, label in funnel.OUTCOMES.items()
}
_OF_A_REGION: lists.Columns = {
    "Region": _name_of,
    "Started": lambda row: row.started,
    **_OUTCOMES,
    "Declines": lambda row: "; ".join(
        f"{n} {spaced(code)} ({country})" for code, country, n in row.declines
    ),
}
_OF_A_COUNTRY: lists.Columns = {
    "Country": lambda row: row.name,
    "Code": lambda row: row.code,
    "Visitors": lambda row: row.visitors.total(),
    "Checkouts": lambda row: row.outcomes.total(),
    **_OUTCOMES,
    "Currency": lambda row: shop().currency,
    "Revenue": lambda row: lists.major(row.revenue.total(), shop().currency),
    "Not converted": lambda row: _in_words(row.unconverted),
}
_OF_A_CAMPAIGN: lists.Columns = {
    "Source": lambda row: row.source,
    "Campaign": lambda row: row.name,
    "Checkouts": lambda row: row.outcomes.total(),
    **_OUTCOMES,
    "Currency": lambda row: shop().currency,
    "Revenue": lambda row: lists.major(row.revenue.total, shop().currency),
    "Not converted": lambda row: _in_words(row.revenue.unconverted),
}


@blueprint.get("/funnel")
def page() -> ResponseReturnValue:
    period = ChartPeriod.of(_PERIODS.get(lists.chosen("days"), _PERIODS[""]), shop())
    campaigns = [
        row
        for row in by_campaign.campaigns(period, shop())
        if matches(lists.search(), row.source, row.name)
    ]
    if request.args.get("format") == "csv" and lists.chosen("by") == "campaign":
        return lists.as_csv("campaigns", campaigns, _OF_A_CAMPAIGN)
    regions = [
        row for row in funnel.by_region(period.since) if matches(lists.search(), _name_of(row))
    ]
    if request.args.get("format") == "csv" and lists.chosen("by") != "country":
        return lists.as_csv("funnel", regions, _OF_A_REGION)
    visits.save()  # so that an owner who has just looked at the shop is counted
    everywhere = by_country.countries(period, shop())
    found = [each for each in everywhere if matches(lists.search(), each.name)]
    return lists.respond(
        "funnel",
        {},
        lambda _: found,
        _OF_A_COUNTRY,
        period=period,
        together=by_country.together(found),
        findings=list(by_country.findings(found, everywhere)),
        campaigns=campaigns,
        regions=regions,
        name_of=_name_of,
        outcomes=funnel.OUTCOMES,
    )
