"""Write the shop's own pages, and choose who is asked about downloads."""

from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue
from htmx_flask import request as htmx_request
from wtforms import BooleanField

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.staff.access import actor
from blueprints.staff.catalogue_forms import new_slug
from rules import consent
from rules.catalogue_file import LONGEST_PAGE
from rules.errors import NotFound
from rules.storefront import DownloadConsent, Page
from services.catalogue import pages

blueprint = Blueprint("pages", __name__, url_prefix="/pages")

# Only titles, since what they must say depends on the business and its country.
_TO_START_WITH = {
    "terms": Page("terms", "Terms", "", must_accept=True),
    "privacy": Page("privacy", "Privacy", ""),
    "imprint": Page("imprint", "Imprint", ""),
}


class PageForm(forms.Form):
    title = fields.Text("Title", required=True)
    body = fields.Paragraphs("Text", longest=LONGEST_PAGE, required=True)
    published = BooleanField("Published: it is linked from the foot of every page")
    must_accept = BooleanField("Buyers must accept it before they pay, while it is published")


class DownloadsForm(forms.Form):
    download_consent = fields.Radios(
        "Who is asked",
        choices={
            "eu": "Visitors from the EU or the EEA, or who name a card from there",
            "everyone": "Everyone",
            "nobody": "Nobody",
        },
    )


@blueprint.route("", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    form = DownloadsForm(edits=shop().download_consent, download_consent=shop().download_consent)
    with form.answering():
        if form.validate_on_submit():
            form.refuse_if_stale(who := DownloadConsent(form.download_consent.data))
            pages.ask_about_downloads(who, actor())
            return done("Who is asked about downloads is saved.", url_for(".page"))
    return form.page(
        "staff/pages/index.html",
        to_start_with=[each for slug, each in _TO_START_WITH.items() if slug not in shop().pages],
        download=consent.wording(shop(), consent.DOWNLOAD),
    )


@blueprint.route("/new", methods=["GET", "POST"])
@blueprint.route("/<slug>/edit", methods=["GET", "POST"])
def edit(slug: str | None = None) -> ResponseReturnValue:
    start = _TO_START_WITH.get(request.args.get("start", ""), Page("", "", ""))
    saved = _page(slug) if slug else start
    form = PageForm(edits=saved, obj=saved)
    with form.answering():
        # An HTMX request asks only for the preview.
        if not htmx_request.htmx and form.validate_on_submit():
            key = slug or new_slug(start.slug or form.title.data, shop().pages, "page")
            form.refuse_if_stale(wanted := Page(key, **form.data))
            pages.save(wanted, actor())
            state = "published" if wanted.published else "not published"
            return done(f"{wanted.title} is saved, and is {state}.", url_for(".page"))
    return form.page("staff/pages/edit.html", slug=slug, saved=saved)


@blueprint.route("/<slug>/delete", methods=["GET", "POST"])
def delete(slug: str) -> ResponseReturnValue:
    form = forms.Form(edits=(saved := _page(slug)))
    with form.answering():
        if form.validate_on_submit():
            form.refuse_if_stale(None)
            pages.delete(saved, actor())
            return done(f"{saved.title} is deleted.", url_for(".page"))
    return form.page("staff/pages/delete.html", saved=saved)


def _page(slug: str) -> Page:
    if slug not in shop().pages:
        raise NotFound("There is no such page.")
    return shop().pages[slug]
