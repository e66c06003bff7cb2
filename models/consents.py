"""The texts that buyers have accepted."""

from sqlalchemy.orm import Mapped, mapped_column

from models.base import AppendOnly


class AcceptedText(AppendOnly):
    """One wording of a page. Every order that accepted it names it by its digest."""

    __tablename__ = "accepted_texts"

    digest: Mapped[str] = mapped_column(unique=True)
    title: Mapped[str]
    body: Mapped[str]  # Markdown
