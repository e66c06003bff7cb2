"""Write to the owners of a product."""

from flask import Blueprint, request, url_for
from flask.typing import ResponseReturnValue

from blueprints.answers import done, not_done
from blueprints.staff import lists
from blueprints.staff.access import actor, me
from blueprints.staff.studio import NoticeForm
from rules.errors import Invalid
from rules.wording import count
from services.nurture import news
from services.reports import lists as queries

blueprint = Blueprint("news", __name__, url_prefix="/news")

_COLUMNS: lists.Columns = {
    "Written": lambda each: each.sent_at,
    "By": lambda each: each.by,
    "Product": lambda each: each.product.name,
    "Subject": lambda each: each.subject,
    "Message": lambda each: each.message,
    "Owners": lambda each: each.queued,
    "Stopped": lambda each: each.stopped_at,
}


@blueprint.get("")
def page() -> ResponseReturnValue:
    return lists.respond(
        "news",
        {},
        lambda _: queries.news(lists.search()),
        _COLUMNS,
        uses_index=False,
        products=news.products(),
        going=news.still_going(),
    )


@blueprint.post("/sent/<id:news_id>/stop")
def stop(news_id: int) -> ResponseReturnValue:
    try:
        news.stop(news_id, actor())
    except Invalid as refusal:
        return not_done(str(refusal), url_for(".page"))
    return done("It is stopped. Those who have not had it will not get it.", url_for(".page"))


@blueprint.route("/<slug>", methods=["GET", "POST"])
def write(slug: str) -> ResponseReturnValue:
    product = news.product(slug)
    form = NoticeForm(obj=news.draft_for(product))
    audience = news.audience(product, exactly=request.method == "POST")
    with form.answering():
        if form.validate_on_submit():
            text = form.subject.data, form.message.data
            if "test" in request.form:
                if not news.send_test(product, *text, me()):
                    return not_done("That test was sent a moment ago.", request.path)
                return done(f"A test is on its way to {me().email}.", request.path, sends_mail=True)
            if not audience.readers:
                raise Invalid("There is nobody to send it to.")
            news.refuse_copy(product, *text)
            readers = count(audience.readers, "owner")
            said = f"“{text[0]}” goes to {readers} of {product.name}. It cannot be called back."
            form.ask_first([said], f"Send it to {readers}")
            news.send(product, *text, actor())
            return done(f"It is on its way to {readers}.", url_for(".page"), sends_mail=True)
    return form.page("staff/news_form.html", product=product, audience=audience)
