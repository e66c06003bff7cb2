"""The floor: a bare Flask-SQLAlchemy app with a page of prices and a hold."""

import secrets

import sqlalchemy as sa
from babel.numbers import format_currency
from flask import Flask
from flask.typing import ResponseReturnValue
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Base(DeclarativeBase):
    id: Mapped[int] = mapped_column(primary_key=True)


class Product(Base):
    __tablename__ = "floor_products"
    name: Mapped[str]
    price: Mapped[int]


class Date(Base):
    __tablename__ = "floor_dates"
    capacity: Mapped[int]
    taken: Mapped[int]


class Order(Base):
    __tablename__ = "floor_orders"
    token: Mapped[str] = mapped_column(unique=True)


class Seat(Base):
    __tablename__ = "floor_seats"
    order_id: Mapped[int] = mapped_column(sa.ForeignKey("floor_orders.id"))
    date_id: Mapped[int] = mapped_column(sa.ForeignKey("floor_dates.id"))


db = SQLAlchemy(metadata=Base.metadata)
_PAGE = "<ul>{% for name, price in prices %}<li>{{ name }}: {{ price }}</li>{% endfor %}</ul>"


def create_app(url: str, capacities: list[int]) -> Flask:
    app = Flask(__name__)
    app.config.update(SQLALCHEMY_DATABASE_URI=url, SQLALCHEMY_ENGINE_OPTIONS={"pool_size": 16})
    db.init_app(app)
    page = app.jinja_env.from_string(_PAGE)

    @app.get("/pricing")
    def prices() -> str:
        products = db.session.scalars(sa.select(Product))
        return page.render(
            prices=[
                (each.name, format_currency(each.price / 100, "GBP", locale="en"))
                for each in products
            ]
        )

    @app.post("/hold/<int:date_id>")
    def hold(date_id: int) -> ResponseReturnValue:
        has_room = sa.update(Date).where(Date.id == date_id, Date.taken < Date.capacity)
        if not db.session.connection().execute(has_room.values(taken=Date.taken + 1)).rowcount:
            return "sold out", 409
        db.session.add(order := Order(token=secrets.token_urlsafe()))
        db.session.flush()
        db.session.add(Seat(order_id=order.id, date_id=date_id))
        db.session.commit()
        return "held", 201

    with app.app_context():
        if url.startswith("sqlite"):
            db.session.execute(sa.text("PRAGMA journal_mode = WAL"))
        db.create_all()
        db.session.add_all(Product(name=f"Product {n}", price=1500 + n) for n in range(8))
        db.session.add_all(Date(id=n, capacity=each, taken=0) for n, each in enumerate(capacities))
        db.session.commit()
        db.session.close()
        db.engine.dispose()
    return app
