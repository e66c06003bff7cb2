"""Choose the languages that buyers may have, and translate the owner's own texts into them."""

from collections.abc import Sequence
from typing import Any

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue
from wtforms import BooleanField

from blueprints import fields, forms
from blueprints.answers import done
from blueprints.layout import shop
from blueprints.staff.access import actor
from rules.catalogue_entries import entry_of_shop
from rules.errors import Invalid, NotFound
from rules.language import ENGLISH, LANGUAGES, PSEUDO, locale_of, own_name
from rules.owner_texts import is_name
from services.catalogue import catalogue, translations
from services.catalogue.translations import Part

blueprint = Blueprint("translations", __name__, url_prefix="/languages")
blueprint.add_app_template_global(translations.outdated, "outdated_translations")

# The labels of texts, by the last part of their place. Any other is labelled with that part.
_LABELS = {"body": "Text", "variant_name": "What its price is called"}


@blueprint.app_template_filter()
def in_english(code: str) -> str:
    return "Pseudo-language" if code == PSEUDO else locale_of(code).english_name or code


class LanguagesForm(forms.Form):
    language = fields.Choice("The language that you write in")
    languages = fields.Ticks("Other languages that buyers may have")


class TranslationForm(forms.Form):
    """Its fields are named by digests of their places, since a group's name can be any text."""

    @classmethod
    def of(cls, code: str, part: Part) -> "TranslationForm":
        more: dict[str, object] = {}
        for place in part.originals:
            kind = fields.Text if is_name(place) else fields.Paragraphs
            more[_field_name(place)] = kind(_label_of(place), longest=None)
            if place in part.outdated:
                more[f"{_field_name(place)}-right"] = BooleanField("It is still right as it stands")
        data = {_field_name(place): text for place, text in part.texts.items()}
        return cls.extended(more)(edits=(code, part.originals, part.texts), data=data)

    @property
    def seen(self) -> str:
        """Always the current version, since after a refusal the page has the current originals."""
        return forms.version_of(self._edits)

    def refuse_if_stale(self, wanted: object) -> None:
        try:
            super().refuse_if_stale(wanted)
        except Invalid:
            raise Invalid(
                "An original or a translation here has been changed since you opened the page, so "
                "nothing is saved. Check yours against the originals below, and save again."
            ) from None

    def text_at(self, place: str) -> Any:
        return self[_field_name(place)]

    def tick_at(self, place: str) -> Any:
        return self[f"{_field_name(place)}-right"]

    def add_problem(self, place: str, problem: str) -> None:
        """`place` is such as "translations.de.products.wheel.name"."""
        super().add_problem(_field_name(place.split(".", 2)[-1]), problem)


def _field_name(place: str) -> str:
    return f"text-{forms.version_of(place)}"


def _label_of(place: str) -> str:
    table, *_, key = path = place.split(".")
    if table == "groups":
        return "Group"
    if table == "questions":
        return "Question, choice or waiver"
    if path[2:3] in (["variants"], ["add_ons"]):
        return "Variant" if path[2] == "variants" else "Add-on"
    return _LABELS.get(key) or key.replace("_", " ").capitalize()


@blueprint.route("", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    own, *others = shop().offered_languages
    saved = {"language": own, "languages": sorted(others)}
    form = LanguagesForm(edits=saved, data=saved)
    codes = dict.fromkeys([*LANGUAGES, own, *others])
    form.language.choices = form.languages.choices = {code: _both_names(code) for code in codes}
    with form.answering():
        if form.validate_on_submit():
            others = sorted(set(form.languages.data or ()) - {form.language.data})
            form.refuse_if_stale(chosen := {"language": form.language.data, "languages": others})
            catalogue.apply(
                {"shop": entry_of_shop(shop()) | chosen}, actor(), "Chose the languages"
            )
            return done("The languages are saved.", url_for(".page"))
    return form.page(
        "staff/catalogue/languages.html", languages=translations.parts_by_language(shop())
    )


def _both_names(code: str) -> str:
    return in_english(code) + ("" if code in (ENGLISH, PSEUDO) else f" · {own_name(code)}")


@blueprint.get("/<code>")
def parts(code: str) -> str:
    return render_template("staff/catalogue/translations.html", code=code, parts=_parts_in(code))


@blueprint.route("/<code>/<key>", methods=["GET", "POST"])
def translate(code: str, key: str) -> ResponseReturnValue:
    if not (part := next((each for each in _parts_in(code) if each.key == key), None)):
        raise NotFound("There is no such text to translate. It may have been deleted.")
    form = TranslationForm.of(code, part)
    with form.answering():
        if form.validate_on_submit():
            texts = {place: form.text_at(place).data for place in part.originals}
            form.refuse_if_stale((code, part.originals, {at: it for at, it in texts.items() if it}))
            still_right = [place for place in part.outdated if form.tick_at(place).data]
            translations.save(code, part, texts, still_right, actor())
            return done("The translation is saved.", url_for(".parts", code=code))
    return form.page("staff/catalogue/translate.html", code=code, part=part, is_name=is_name)


def _parts_in(code: str) -> Sequence[Part]:
    if (found := translations.parts_by_language(shop()).get(code)) is None:
        raise NotFound("That is not one of the other languages that the shop offers.")
    return found
