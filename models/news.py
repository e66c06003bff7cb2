"""What staff write to the owners of a product."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column, relationship

from models.base import Base
from models.catalogue import ProductRow


class News(Base):
    __tablename__ = "news"
    __table_args__ = ({"sqlite_autoincrement": True},)  # queued mail names it by id

    product_id: Mapped[int] = mapped_column(sa.ForeignKey("products.id", ondelete="CASCADE"))
    subject: Mapped[str]
    message: Mapped[str]
    by: Mapped[str]
    sent_at: Mapped[datetime | None]  # None while it is its product's draft
    # The newest order at that time. Whoever buys later has the new version already.
    last_order_id: Mapped[int] = mapped_column(default=0)
    # Owners are queued in order of id. This is the last so far, or None when none is left.
    queued_up_to: Mapped[int | None]
    queued: Mapped[int] = mapped_column(default=0)
    stopped_at: Mapped[datetime | None]

    product: Mapped[ProductRow] = relationship(lazy="joined", innerjoin=True)
