"""The catalogue as an owner writes it: its keys, their types, and each value's own limits."""

import re
import tomllib
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    Strict,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
)

from rules.countries import known_country
from rules.emails import clean_email
from rules.errors import Invalid
from rules.language import ENGLISH, LANGUAGES, known_language
from rules.methods import LOCAL_METHODS
from rules.money import CURRENCIES
from rules.products import Interval, Kind
from rules.return_urls import origin_of
from rules.storefront import DownloadConsent, TypeStyle
from rules.tax import as_rate
from rules.text import Name
from rules.years import YEARS

LARGEST_FILE = 1_000_000
ECB = "ecb"  # in place of a rate
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
LONGEST_PAGE = 100_000
_DEEPEST_PLACE = 4
_LONGEST_REPEAT_DAYS = 3 * 366


def parse_toml(content: bytes) -> dict[str, Any]:
    if len(content) > LARGEST_FILE:
        raise Invalid("The file is larger than 1 MB.")
    try:
        return tomllib.loads(content.decode("utf-8-sig"), parse_float=Decimal)
    except UnicodeDecodeError:
        raise Invalid("The file is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except RecursionError:
        raise Invalid("The file is nested too deeply to be a catalogue.") from None
    except ValueError as error:
        raise Invalid(f"The file is not valid TOML: {error}") from None


def _slug(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}", text):
        raise ValueError("use up to 80 letters, digits, hyphens and underscores")
    return text


def _currency(text: str) -> str:
    if (code := text.strip().upper()) not in CURRENCIES:
        raise ValueError(f"{text!r} is not a supported currency")
    return code


def _country(text: str) -> str:
    if (code := known_country(text)) is None:
        hint = " (the United Kingdom is GB)" if text.strip().upper() == "UK" else ""
        raise ValueError(f"{text!r} is not a two-letter country code{hint}")
    return code


def _method(text: str) -> str:
    if (method := text.strip().lower()) not in LOCAL_METHODS:
        raise ValueError(f"{text!r} is not one of {', '.join(LOCAL_METHODS)}")
    return method


@cache
def _zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones()}


def _timezone(text: str) -> str:
    if (zone := _zones().get(text.strip().lower())) is None:
        raise ValueError(f"{text!r} is not a time zone such as Europe/London")
    return zone


def _link(text: str) -> str:
    if text and not origin_of(text):
        raise ValueError("give a whole address, starting with https://")
    return text


def _tax_rate(value: object) -> str | None:
    """`false` removes a rate, since TOML has no null."""
    if value is None or value is False:
        return None
    text = (f"{value:f}" if isinstance(value, Decimal) else str(value)).removesuffix("%").strip()
    if not re.fullmatch(r"[0-9]{1,2}(\.[0-9]{1,4})?", text):
        raise ValueError("give a percentage under 100, such as 20 or 5.5")
    return as_rate(Decimal(text))


def _tax_code(text: str) -> str:
    if not re.fullmatch(r"(txcd_[0-9]{8})?", code := text.lower()):
        raise ValueError("give one of Stripe's tax codes, such as txcd_10302000")
    return code


def _language(text: str) -> str:
    if (code := known_language(text)) is None:
        raise ValueError(f"{text!r} is not one of {', '.join(LANGUAGES)}")
    return code


def _colour(text: str) -> str:
    digits = text.removeprefix("#").lower()
    if not re.fullmatch(r"([0-9a-f]{3}){0,2}", digits):
        raise ValueError("give a colour such as #1f5f8b")
    return digits and "#" + (digits if len(digits) == 6 else "".join(it * 2 for it in digits))


def _email(text: str) -> str:
    return text and clean_email(text)


def _by_place(table: object, depth: int = 0) -> object:
    """Nested tables become one, with keys such as "products.wheel.name"."""
    if not isinstance(table, dict) or depth > _DEEPEST_PLACE:
        return table
    found: dict[str, object] = {}
    for key, value in table.items():
        inner = _by_place(value, depth + 1)
        found |= (
            {f"{key}.{it}": inner[it] for it in inner} if isinstance(inner, dict) else {key: inner}
        )
    return found


def _weekday(text: str) -> str:
    names = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
    if len(day := text.lower()) < 3 or not any(name.startswith(day) for name in names):
        raise ValueError(f"{text!r} is not one of {', '.join(WEEKDAYS)}")
    return day[:3]


def _day(value: object) -> object:
    if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value.strip()):
        value = date.fromisoformat(value.strip())
    if type(value) is not date or value.year not in YEARS:
        raise ValueError("give a day as year-month-day, such as 2030-03-26")
    return value


def _time(value: object) -> object:
    if isinstance(value, str) and re.fullmatch(r"\d?\d:\d\d(:\d\d)?", value.strip()):
        value = time.fromisoformat(":".join(part.zfill(2) for part in value.strip().split(":")))
    if not isinstance(value, time):
        raise ValueError("give a time on the 24-hour clock, such as 18:00:00")
    return value


def _plain_number(value: object) -> object:
    # "1,500" is 1500 to some and 1.5 to others, so it is refused, not guessed.
    if isinstance(value, str) and not re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)", value.strip()):
        raise ValueError(f"write {value!r} as a plain number, such as 1500 or 0.35")
    return value


def _ecb_or_number(value: object, as_number: ValidatorFunctionWrapHandler) -> object:
    return ECB if isinstance(value, str) and value.strip().lower() == ECB else as_number(value)


def _day_or_moment(value: object) -> object:
    has_time = isinstance(value, datetime) or (isinstance(value, str) and ":" in value)
    return _date_and_time(value) if has_time else _day(value)


def _as_table(value: object) -> object:
    return {"text": value} if isinstance(value, str) else value


def _date_and_time(value: object) -> object:
    if isinstance(value, str) and ":" in value:
        value = datetime.fromisoformat(value.strip())
    if not isinstance(value, datetime) or value.year not in YEARS:
        raise ValueError("give a date with a time, such as 2030-03-09T10:00:00")
    return value


Slug = Annotated[str, AfterValidator(_slug)]
Title = Annotated[Name, Field(min_length=1)]
Currency = Annotated[str, AfterValidator(_currency)]
Country = Annotated[str, AfterValidator(_country)]
Language = Annotated[str, AfterValidator(_language)]
Methods = list[Annotated[str, AfterValidator(_method)]]
TaxRate = Annotated[str | None, PlainValidator(_tax_rate)]
Number = Annotated[
    Decimal, Field(gt=-(10**12), lt=10**12, decimal_places=12), BeforeValidator(_plain_number)
]
Amount = Annotated[Number, Field(ge=0)]
Positive = Annotated[Number, Field(gt=0)]
Count = Annotated[int, Field(ge=0, le=100_000), BeforeValidator(_plain_number)]


DATE_DETAILS = {"venue", "teacher", "unlisted"}
Day = Annotated[date, BeforeValidator(_day)]
DayOrMoment = Annotated[date, PlainValidator(_day_or_moment)]
Sentence = Annotated[str, Field(min_length=1, max_length=1000)]
Credits = Annotated[Count, Field(gt=0, le=500)]
Days = Annotated[Count, Field(gt=0, le=3650)]
Activations = Annotated[Count, Field(gt=0, le=1000)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, defer_build=True)


class ShopEntry(_Table):
    name: Title
    currency: Currency
    timezone: Annotated[str, AfterValidator(_timezone)]
    local_methods: Methods = []
    country: Country | None = None
    seller: Annotated[str, Field(max_length=1000)] = ""
    cancel_hours: Count | None = None
    cancel_gives: Literal["refund", "credit"] = "refund"
    tax_rate: TaxRate = None
    download_consent: DownloadConsent = DownloadConsent.EU
    language: Language = ENGLISH
    languages: list[Language] = []
    colour: Annotated[str, AfterValidator(_colour)] = ""
    type_style: TypeStyle = TypeStyle.WARM
    headline: Name = ""
    introduction: Annotated[str, Field(max_length=2000)] = ""
    email: Annotated[str, AfterValidator(_email)] = ""
    phone: Annotated[Name, Field(max_length=40)] = ""
    postal_address: Annotated[str, Field(max_length=300)] = ""


class PageEntry(_Table):
    title: Title
    body: Annotated[str, Field(min_length=1, max_length=LONGEST_PAGE)]
    must_accept: bool = False
    published: bool = True


class RegionEntry(_Table):
    name: Title
    countries: list[Country]
    currency: Currency
    rate: Annotated[Positive, WrapValidator(_ecb_or_number)] | None = None  # or ECB
    factor: Positive = Decimal(1)
    step: Number = Decimal(0)
    round_to: Positive | None = None
    can_be_chosen: bool = False
    local_methods: Methods = []


class ParityEntry(_Table):
    enabled: bool = True
    home: Country
    max_discount: Annotated[int, Field(ge=0, lt=100), BeforeValidator(_plain_number)] = 60
    local_currencies: bool = False
    can_be_chosen: bool = False
    left_out: list[Country] = Field([], alias="except")
    factors: dict[Country, Annotated[Positive, Field(le=1)]] = {}


class DateEntry(_Table):
    ref: Slug
    starts: Annotated[datetime, Strict(), BeforeValidator(_date_and_time)]
    capacity: Count
    venue: Name = ""
    teacher: Name = ""
    unlisted: bool = False


class RepeatEntry(_Table):
    weekdays: Annotated[list[Annotated[str, AfterValidator(_weekday)]], Field(min_length=1)]
    time: Annotated[time, BeforeValidator(_time)]
    first: Day = Field(alias="from")
    until: Day
    skip: list[Day] = []
    capacity: Count
    venue: Name = ""
    teacher: Name = ""
    unlisted: bool = False

    @field_validator("until")
    @classmethod
    def _follows_the_start(cls, until: date, known: ValidationInfo) -> date:
        if not 0 <= (until - known.data.get("first", until)).days <= _LONGEST_REPEAT_DAYS:
            raise ValueError("must be on or after the first day, and within three years of it")
        return until


class PricedEntry(_Table):
    name: Title
    price: Amount
    prices: dict[str, Amount] = {}
    on_sale: bool = True


class VariantEntry(PricedEntry):
    first: DayOrMoment | None = Field(None, alias="from")
    until: DayOrMoment | None = None
    limit: Count | None = None
    credits: Credits | None = None
    valid_days: Days | None = None
    activations: Activations | None = None


class AddOnEntry(PricedEntry):
    required: bool = False


class LicenceEntry(_Table):
    activations: Activations


class QuestionTable(_Table):
    text: Sentence
    required: bool = False
    choices: Annotated[list[Title], Field(max_length=50)] = []


class ProductEntry(PricedEntry):
    kind: Kind
    description: Annotated[str, Field(max_length=10_000)] = ""
    group: Name = ""
    what_to_bring: Annotated[str, Field(max_length=2000)] = ""
    regional: bool | None = None
    first_time_only: bool = False
    variant_name: Name = ""  # of the default one
    variants: Annotated[dict[Slug, VariantEntry], Field(max_length=50)] = {}
    add_ons: Annotated[dict[Slug, AddOnEntry], Field(max_length=20)] = {}
    access_link: Annotated[str, Field(max_length=2000), AfterValidator(_link)] = ""
    delivered_elsewhere: bool = False
    licence: Annotated[
        LicenceEntry | None, BeforeValidator(lambda it: None if it is False else it)
    ] = None
    minutes: Annotated[Count, Field(gt=0)] | None = None
    dates: list[DateEntry] = []
    repeats: Annotated[list[RepeatEntry], Field(max_length=30)] = []
    venue: Name = ""
    teacher: Name = ""
    cutoff_minutes: Count = 0
    questions: Annotated[
        list[Annotated[QuestionTable, BeforeValidator(_as_table)]], Field(max_length=10)
    ] = []
    waivers: Annotated[list[Sentence], Field(max_length=10)] = []
    credits: Credits | None = None
    valid_days: Days | None = None
    classes: list[str] = []
    contains: Annotated[list[str], Field(max_length=30)] = []
    interval: Interval | None = None
    tax_rate: TaxRate = None
    tax_code: Annotated[str, AfterValidator(_tax_code)] = ""


class CatalogueFile(_Table):
    shop: ShopEntry | None = None
    parity: ParityEntry | None = None
    regions: dict[Slug, RegionEntry] = {}
    products: dict[Slug, ProductEntry] = {}
    pages: dict[Slug, PageEntry] = {}
    translations: dict[Language, Annotated[dict[str, str], BeforeValidator(_by_place)]] = {}
