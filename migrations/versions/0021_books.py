"""Tax on lines, the ledger by line, documents that keep all they say, and Stripe's own books"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"

_MONEY = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_NOT_TAXABLE = "txcd_00000000"
_ORDERS_AT_A_TIME = 1000
Rows = list[Any]


def upgrade() -> None:
    _add_columns()
    _add_tables()
    op.execute(f"UPDATE lines SET tax_code = '{_NOT_TAXABLE}' WHERE gives = 'gift_card'")
    op.execute(
        "UPDATE orders SET tax_country = coalesce((SELECT max(card_country) FROM payments WHERE "
        "order_id = orders.id AND returned_for IS NULL), country) WHERE paid_at IS NOT NULL"
    )
    _name_untaxed_lines_of_unsent_pages()
    for first, last in _ranges_of_orders():
        _keep_stripes_tax(first, last)
        _share_out_the_ledger(first, last)
        _freeze_documents(first, last)
    with op.batch_alter_table("payments") as payments:
        payments.drop_column("tax")
    with op.batch_alter_table("receipts") as receipts:
        receipts.drop_constraint("uq_receipts_refund_id", type_="unique")
    for column in ("refund_id", "issued_at"):
        op.create_index(f"ix_receipts_{column}", "receipts", [column])


def _required(name: str, kind: Any, default: str | None = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=default)


def _add_columns() -> None:
    added: dict[str, list[sa.Column[Any]]] = {
        "shop": [sa.Column("tax_rate", sa.Text())],
        "products": [sa.Column("tax_rate", sa.Text()), _required("tax_code", sa.Text(), "")],
        "lines": [
            sa.Column("tax", _MONEY),
            sa.Column("tax_rate", sa.Text()),
            _required("tax_code", sa.Text(), ""),
        ],
        "orders": [sa.Column("billing", sa.JSON()), sa.Column("tax_country", sa.Text())],
        "carts": [_required("billing", sa.JSON(), "{}")],
        "payments": [sa.Column("stripe_tax", sa.JSON())],
        "refunds": [_required("line_ids", sa.JSON(), "[]")],
        "receipts": [
            _required("kind", sa.String(32), "receipt"),
            _required("called", sa.Text(), "Receipt"),
            sa.Column("replaces", sa.Text()),
            sa.Column("first_issued_at", sa.DateTime()),
            _required("addressee", sa.JSON(), "{}"),
            _required("below_total", sa.JSON(), "[]"),
            _required("remarks", sa.JSON(), "[]"),
            _required("timezone", sa.Text(), "UTC"),
        ],
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)


def _add_tables() -> None:
    def create(name: str, *parts: Any, indexed: tuple[str, ...] = ()) -> None:
        op.create_table(name, sa.Column("id", sa.Integer(), primary_key=True), *parts)
        for column in indexed:
            op.create_index(f"ix_{name}_{column}", name, [column])

    def each(kind: Any, names: str) -> Iterator[sa.Column[Any]]:
        return (_required(name, kind) for name in names.split())

    create(
        "ledger_lines",
        sa.Column("entry_id", sa.Integer(), sa.ForeignKey("ledger.id"), nullable=False),
        sa.Column("line_id", sa.Integer(), sa.ForeignKey("lines.id")),
        *each(_MONEY, "amount tax"),
        indexed=("entry_id", "line_id"),
    )
    create(
        "months",
        _required("name", sa.Text()),
        _required("starts_at", sa.DateTime()),
        sa.Column("closing", sa.JSON()),
        sa.UniqueConstraint("name"),
    )
    create(
        "stripe_lists",
        _required("name", sa.String(32)),
        *each(sa.Boolean(), "live is_under_way"),
        *(sa.Column(name, sa.DateTime()) for name in ("read_from", "read_until")),
        *each(sa.DateTime(), "since until reached"),
        *each(sa.Integer(), "fetches rows_read"),
        sa.UniqueConstraint("name", "live"),
    )
    create(
        "stripe_transactions",
        *each(sa.Text(), "stripe_id type currency original_currency"),
        _required("live", sa.Boolean()),
        _required("at", sa.DateTime()),
        _required("movement", sa.String(32)),
        *each(_MONEY, "amount fee original_amount"),
        *(sa.Column(it, sa.Text()) for it in ("source_id", "intent_id", "made_for", "payout_id")),
        sa.UniqueConstraint("stripe_id"),
        indexed=("at", "intent_id", "payout_id"),
    )
    create(
        "payouts",
        *each(sa.Text(), "stripe_id currency status"),
        *each(sa.Boolean(), "live can_be_opened is_opened"),
        *each(sa.DateTime(), "at arrives_at"),
        _required("amount", _MONEY),
        sa.UniqueConstraint("stripe_id"),
        indexed=("at",),
    )


def _read(query: str, **values: object) -> Rows:
    return list(op.get_bind().execute(sa.text(query), values))


def _write(statement: str, rows: Rows, *as_json: str) -> None:
    typed = (sa.bindparam(name, type_=sa.JSON()) for name in as_json)
    if rows:
        op.get_bind().execute(sa.text(statement).bindparams(*typed), rows)


def _json(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _ranges_of_orders() -> Iterator[tuple[int, int]]:
    [(last,)] = _read("SELECT coalesce(max(id), 0) FROM orders")
    for first in range(1, last + 1, _ORDERS_AT_A_TIME):
        yield first, first + _ORDERS_AT_A_TIME - 1


def _name_untaxed_lines_of_unsent_pages() -> None:
    changed = []
    for row in _read("SELECT id, terms FROM attempts WHERE state = 'creating'"):
        terms = _json(row.terms)
        for line in terms["lines"]:
            if line.pop("untaxed", False):
                line["tax_code"] = _NOT_TAXABLE
        changed.append({"id": row.id, "terms": terms})
    _write("UPDATE attempts SET terms = :terms WHERE id = :id", changed, "terms")


def _keep_stripes_tax(first: int, last: int) -> None:
    """Its rate and its country were not kept."""
    taxed = (
        "SELECT id, amount, tax FROM payments WHERE tax IS NOT NULL AND order_id BETWEEN :a AND :z"
    )
    changed = []
    for row in _read(taxed, a=first, z=last):
        charged = {"amount": row.amount, "tax": row.tax, "rate": None}
        changed.append({"id": row.id, "found": {"by_code": {"": charged}, "country": None}})
    _write("UPDATE payments SET stripe_tax = :found WHERE id = :id", changed, "found")


def _share(amount: int, *limits: Counter[int | None]) -> Counter[int | None]:
    """In proportion, up to each limit in turn. What fits none is for no line."""
    shares: Counter[int | None] = Counter()
    for limit in limits:
        room = limit - shares
        fits, whole = min(amount - shares.total(), room.total()), room.total()
        for line, weight in room.items():
            shares[line] += (share := fits * weight // whole)
            fits, whole = fits - share, whole - weight
    return +shares + Counter({None: amount - shares.total()})


def _share_out_the_ledger(first: int, last: int) -> None:
    lines, entries = defaultdict(list), defaultdict(list)
    for row in _read(
        "SELECT id, order_id, amount, refunded + goodwill AS back, gives FROM lines "
        "WHERE order_id BETWEEN :a AND :z ORDER BY id",
        a=first,
        z=last,
    ):
        lines[row.order_id].append(row)
    for row in _read(
        "SELECT ledger.id, ledger.order_id, ledger.kind, ledger.amount, ledger.refund_id, "
        "dispute_id, payments.tax AS paid_tax, receipts.tax AS credited_tax FROM ledger "
        "JOIN payments ON payments.id = payment_id "
        "LEFT JOIN receipts ON receipts.refund_id = ledger.refund_id "
        "WHERE of_sale AND ledger.order_id BETWEEN :a AND :z "
        "ORDER BY ledger.kind <> 'sale', ledger.kind = 'sale' AND NOT on_gift_card, ledger.id",
        a=first,
        z=last,
    ):
        entries[row.order_id].append(row)
    parts = [part for order, its in entries.items() for part in _parts(lines[order], its)]
    _write(
        "INSERT INTO ledger_lines (entry_id, line_id, amount, tax) "
        "VALUES (:entry, :line, :amount, :tax)",
        parts,
    )
    op.get_bind().execute(
        sa.text(
            "UPDATE lines SET tax = (SELECT coalesce(sum(ledger_lines.tax), 0) FROM ledger_lines "
            "JOIN ledger ON ledger.id = entry_id WHERE line_id = lines.id AND kind = 'sale') "
            "WHERE gives <> 'gift_card' AND order_id IN (SELECT order_id FROM payments JOIN orders "
            "ON orders.id = order_id WHERE tax IS NOT NULL AND returned_for IS NULL AND paid_at IS "
            "NOT NULL AND order_id BETWEEN :a AND :z)"
        ),
        {"a": first, "z": last},
    )


def _parts(lines: Rows, entries: Rows) -> Iterator[dict[str, int | None]]:
    """Each entry has the tax that its receipt or its credit note was issued with."""
    prices = Counter({line.id: line.amount for line in lines})
    matched = Counter({line.id: line.back for line in lines})
    goods = {line.id for line in lines if line.gives != "gift_card"}
    left: Counter[int | None] = Counter()
    tax_left: Counter[int | None] = Counter()
    gone: dict[object, tuple[Counter[int | None], Counter[int | None]]] = {}

    def of_goods(amounts: Counter[int | None]) -> Counter[int | None]:
        return Counter({line: amount for line, amount in amounts.items() if line in goods})

    for entry in entries:
        cause, size = (entry.refund_id, entry.dispute_id), abs(entry.amount)
        if entry.kind == "sale":
            shares = _share(size, of_goods(prices - left), prices - left)
            taxes = _share(entry.paid_tax or 0, of_goods(shares), shares)
        elif entry.amount > 0:
            earlier, earlier_tax = gone.pop(cause, (Counter(), Counter()))
            shares = _share(size, earlier)
            taxes = earlier_tax if shares == earlier else Counter()
        else:
            shares = _share(size, matched - (prices - left), +left)
            usual = Counter(
                {it: tax_left[it] * shares[it] // left[it] for it in shares if left[it] > 0}
            )
            tax = usual.total() if entry.dispute_id else entry.credited_tax or 0
            taxes = _share(tax, usual, shares & tax_left, +tax_left)
            gone[cause] = shares, taxes
        sign = 1 if entry.amount > 0 else -1
        for line in shares | taxes:
            amount, tax = sign * shares[line], sign * taxes[line]
            left[line], tax_left[line] = left[line] + amount, tax_left[line] + tax
            yield {"entry": entry.id, "line": line, "amount": amount, "tax": tax}


def _freeze_documents(first: int, last: int) -> None:
    """With what their pages showed, which came partly from the order."""
    changed, sales = [], dict[int, str]()
    for row in _read(
        "SELECT receipts.id, number, receipts.order_id, refund_id, receipts.amount, "
        "receipts.tax, name, email, gift_amount, payments.kind AS paid_by, by_hand FROM receipts "
        "JOIN orders ON orders.id = receipts.order_id LEFT JOIN refunds ON refunds.id = refund_id "
        "LEFT JOIN payments ON payments.id = payment_id "
        "WHERE receipts.order_id BETWEEN :a AND :z ORDER BY receipts.id",
        a=first,
        z=last,
    ):
        sale, remarks = sales.setdefault(row.order_id, row.number), []
        gift, to_or_by = row.gift_amount, "by"
        if row.refund_id:
            remarks = [f"This is a refund against receipt {sale}."]
            gift, to_or_by = row.amount * (row.paid_by == "gift_card" and not row.by_hand), "to"
        below = [[f"Of which {to_or_by} gift card", gift]] * bool(gift)
        if row.tax is not None:
            below.append(
                ["Tax in what was paid through Stripe" if gift else "Of which tax", row.tax]
            )
        changed.append(
            {
                "id": row.id,
                "kind": "credit_note" if row.refund_id else "receipt",
                "called": "Credit note" if row.refund_id else "Receipt",
                "addressee": {"name": row.name or "", "email": row.email},
                "remarks": remarks,
                "below": below,
            }
        )
    _write(
        "UPDATE receipts SET kind = :kind, called = :called, "
        "addressee = :addressee, remarks = :remarks, "
        "below_total = :below, timezone = (SELECT timezone FROM shop) WHERE id = :id",
        changed,
        *("addressee", "remarks", "below"),
    )
