"""The shop's one clock."""

from datetime import UTC, datetime

_stopped_at: datetime | None = None


def now() -> datetime:
    return _stopped_at or datetime.now(UTC)


def set_to(moment: datetime | None) -> None:
    """Stop the clock at `moment`, for the whole process. None lets it run again."""
    global _stopped_at
    _stopped_at = moment
