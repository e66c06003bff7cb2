"""What a buyer gets: files, and links that sign them in."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, mapped_column

from models.base import Base


class ProductFile(Base):
    __tablename__ = "files"

    product_id: Mapped[int] = mapped_column(sa.ForeignKey("products.id"), index=True)
    # None for every buyer of the product.
    variant_id: Mapped[int | None] = mapped_column(sa.ForeignKey("variants.id"))
    name: Mapped[str]
    stored_as: Mapped[str]  # in files/, of the data folder or the bucket
    size: Mapped[int] = mapped_column(sa.BigInteger)


class SignInLink(Base):
    __tablename__ = "sign_in_links"

    email: Mapped[str]
    secret: Mapped[str] = mapped_column(unique=True)  # a link needs our signature over it too
    # If it was asked for in the middle of booking: in which browser, and on which page.
    browser: Mapped[str | None]
    back: Mapped[str | None]
    created_at: Mapped[datetime]
