"""Refusals. Each has a stable name for programs and a message that a person can act on."""

from collections.abc import Collection, Sequence
from math import ceil
from typing import ClassVar

from rules.language import ENGLISH, gettext, language, lazy_gettext, ngettext
from rules.permissions import Ability, refusal


class ShopError(Exception):
    name: ClassVar[str]


class Invalid(ShopError):
    name = "invalid"


class FieldsInvalid(Invalid):
    """Each problem comes with its place: a form's field, or a key in a file."""

    def __init__(self, problems: list[tuple[str, str]]) -> None:
        super().__init__("\n".join(f"{place}: {problem}" for place, problem in problems))
        self.problems = problems


def invalid(field: str, problem: str) -> FieldsInvalid:
    return FieldsInvalid([(field, problem)])


class UnconfirmedEmail(Invalid):
    """The buyer may go on once they have shown that the address is theirs."""


class AlreadyMember(Invalid):
    pass


class AnswerMissing(Invalid):
    def __init__(self, waivers: Collection[str], questions: Sequence[str]) -> None:
        super().__init__(
            gettext("Please accept the waiver for each seat first.")
            if waivers
            else gettext("Please answer “%(question)s” for each seat first.", question=questions[0])
        )


class ThinEvent(Invalid):
    TEXT = (
        "The webhook endpoint sends thin payloads, which the shop cannot use. Replace it with one "
        "whose payload style is Snapshot, and set that one's signing secret."
    )

    def __init__(self, *, signed: bool) -> None:
        super().__init__(self.TEXT)
        self.signed = signed


class TryLater(ShopError):
    def __init__(self, seconds: int, message: str) -> None:
        super().__init__(message)
        self.seconds = seconds


class Throttled(TryLater):
    name = "throttled"

    def __init__(self, seconds: int, cause: str = "") -> None:
        self.cause = str(cause) or gettext("That is too many tries.")
        minutes = ceil(seconds / 60)
        wait = ngettext(
            "Please try again in a minute.", "Please try again in %(num)d minutes.", minutes
        )
        if minutes > 120:
            hours = ceil(minutes / 60)
            wait = ngettext(
                "Please try again in %(num)d hour.", "Please try again in %(num)d hours.", hours
            )
        super().__init__(seconds, f"{self.cause} {wait}")


class Unavailable(TryLater):
    """The shop is too busy, or cannot use its database. The request itself is not at fault."""

    name = "unavailable"

    def __init__(self, seconds: int = 5, message: str = "") -> None:
        super().__init__(seconds, message or gettext("The shop cannot answer just now."))


class NoRoom(ShopError):
    name = "no_room"


class BucketError(ShopError):
    """Worded for staff. It never quotes the bucket's key."""

    name = "bucket_failed"


class NotFound(ShopError):
    name = "not_found"


class SoldOut(ShopError):
    name = "sold_out"


class CodeUnavailable(ShopError):
    name = "code_unavailable"


class GiftCardUnavailable(CodeUnavailable):
    pass


class TooManyDevices(ShopError):
    name = "too_many_devices"


class OrderClosed(ShopError):
    name = "order_closed"


class QuoteChanged(ShopError):
    name = "quote_changed"


class TooManyHolds(ShopError):
    name = "too_many_holds"


class MethodUnavailable(ShopError):
    name = "method_unavailable"


class NotSetUp(ShopError):
    name = "not_set_up"


class NotYet(Exception):
    """A job has to wait for something else, and is run again."""


class UpstreamError(ShopError):
    """A call to Stripe failed.

    Its message is translated only when it is shown, since a payment is settled with no language
    chosen.
    """

    # The order to retry with, set by whoever knows it.
    order_id: str | None = None
    # Stripe has stored no answer, so the same request can be sent again in a moment.
    busy = False


class NoStripeKey(NotSetUp, UpstreamError):
    """Also an UpstreamError, so code that carries on while Stripe is down does so with no key."""


class UpstreamRefused(UpstreamError):
    name = "upstream_refused"

    def __init__(self, status: int, code: str | None, said: str = "") -> None:
        super().__init__(lazy_gettext("Stripe answered with an error. Please try again."))
        self.status = status
        self.code = code
        # Stripe's own words can quote a buyer, so they are for `doctor` and never for the log.
        self.said = said
        self.busy = status in (409, 429)


class KeyRefused(UpstreamRefused):
    """A 401 or a 403. Trying again is no use until the owner has mended the key."""

    def __init__(self, status: int, ability: Ability, said: str) -> None:
        super().__init__(status, None, said)
        self.ability = ability

    def __str__(self) -> str:
        if language() == ENGLISH:
            return f"{refusal(self.ability)} The shop's owner has to put that right."
        return gettext(
            "Stripe does not let the shop do this. The shop's owner has to put that right."
        )


class UpstreamUnreachable(UpstreamError):
    """It leaves out the underlying error, which can name internal hosts."""

    name = "upstream_unreachable"

    def __init__(self) -> None:
        super().__init__(lazy_gettext("Stripe did not answer. Please try again."))


class UpstreamBusy(UpstreamUnreachable):
    """So many calls are waiting for Stripe that this one was not sent."""

    busy = True
