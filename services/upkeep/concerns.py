"""One thing that needs attention from staff."""

from dataclasses import KW_ONLY, dataclass
from datetime import date, timedelta

from models import Order

SILENCE = timedelta(minutes=2)  # how long anything may take before it counts as late


@dataclass(frozen=True)
class Concern:
    kind: str
    text: str
    order: Order | None = None
    day: date | None = None  # to look at in the calendar
    _: KW_ONLY
    # What tells it from others of its kind. Owners are emailed again when this changes, so it
    # never holds wording, a count or a measurement.
    key: object = ""
    can_wait: bool = False  # an owner who is at work on it will soon have mended it
    is_mailed: bool = True

    @property
    def identity(self) -> str:
        """It is stored with alerts, so if a release changes it, owners are emailed again."""
        return f"{self.kind}: {self.key}"
