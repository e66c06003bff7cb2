"""Lines freeze their terms, what they give becomes grants and balances, and buyers are customers"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_lines = sa.table("lines", sa.column("id"), sa.column("product_id"), sa.column("terms", sa.JSON()))


def upgrade() -> None:
    _freeze_lines()
    _make_grants()
    _make_balances()
    _make_customers()
    op.drop_table("credits")
    op.drop_table("wallets")
    with op.batch_alter_table("lines") as lines:
        lines.drop_index(op.f("ix_lines_barcode"))
        lines.drop_constraint(op.f("uq_lines_pass_code"))
        for column in ("title", "pass_code", "barcode", "granted_at", "voided_at"):
            lines.drop_column(column)
        for column in ("variant_id", "gives", "terms"):
            lines.alter_column(column, nullable=False)
        lines.create_foreign_key(op.f("fk_lines_variant_id"), "variants", ["variant_id"], ["id"])
        lines.create_check_constraint(
            op.f("ck_lines_no_more_back_than_paid"), "refunded + goodwill <= amount"
        )


def _freeze_lines() -> None:
    """On its product's terms as they are now, unless the line itself shows that it had others."""
    op.add_column("lines", sa.Column("variant_id", sa.Integer()))
    op.add_column("lines", sa.Column("gives", sa.Text()))
    op.add_column("lines", sa.Column("terms", sa.JSON()))
    op.execute("""
        UPDATE lines SET
            variant_id = (SELECT id FROM variants WHERE product_id = lines.product_id),
            gives = (
                SELECT CASE kind WHEN 'digital' THEN 'access' WHEN 'pack' THEN 'credits'
                    ELSE 'pass' END
                FROM products WHERE id = lines.product_id
            )
    """)
    bind, terms_of = op.get_bind(), {}
    query = sa.text("""
        SELECT products.id, kind, questions, waivers, classes, credits, valid_days
        FROM products JOIN variants ON product_id = products.id
    """).columns(questions=sa.JSON(), waivers=sa.JSON(), classes=sa.JSON())
    products = {product.id: product for product in bind.execute(query)}
    for product in products.values():
        terms = {}
        if product.kind == "pack":
            terms = {name: getattr(product, name) for name in ("credits", "valid_days", "classes")}
        elif product.kind != "digital" and product.waivers:
            terms = {"waivers": product.waivers}
        terms_of[product.id] = terms
        op.execute(_lines.update().where(_lines.c.product_id == product.id).values(terms=terms))

    own_terms = {}
    answered = sa.text(
        "SELECT id, product_id, answers FROM lines WHERE CAST(answers AS TEXT) LIKE '%accepted%'"
    )
    for line_id, product_id, answers in bind.execute(answered.columns(answers=sa.JSON())):
        product = products[product_id]
        accepted = [
            text
            for text, answer in answers.items()
            if answer == "accepted" and text not in product.questions
        ]
        # As many as there are now: any that differ have been reworded since.
        lacking = [] if len(accepted) >= len(product.waivers) else product.waivers
        if waivers := list(dict.fromkeys([*accepted, *lacking])):
            own_terms[line_id] = {"waivers": waivers}
    packs = sa.text("""
        SELECT lines.id, product_id, classes,
            (SELECT count(*) FROM credits WHERE wallet_id = wallets.id)
        FROM lines JOIN wallets ON line_id = lines.id WHERE gives = 'credits'
    """)
    for line_id, product_id, classes, number in bind.execute(packs.columns(classes=sa.JSON())):
        terms = terms_of[product_id]
        own_terms[line_id] = terms | {"credits": number, "classes": classes or terms["classes"]}
    if own_terms:
        bind.execute(
            _lines.update().where(_lines.c.id == sa.bindparam("line")),
            [{"line": line_id, "terms": terms} for line_id, terms in own_terms.items()],
        )


def _make_grants() -> None:
    op.create_table(
        "grants",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("line_id", sa.Integer(), sa.ForeignKey("lines.id"), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.String(length=32), nullable=False),
        sa.Column("code", sa.Text(), unique=True),
        sa.Column("barcode", sa.Text(), index=True),
        sa.Column("valid_from", sa.DateTime(), nullable=False),
        sa.Column("valid_until", sa.DateTime()),
        sa.Column("revoked_at", sa.DateTime()),
        sa.UniqueConstraint("line_id", "kind"),
    )
    into = """
        INSERT INTO grants
            (line_id, kind, state, code, barcode, valid_from, valid_until, revoked_at)
    """
    op.execute(f"""
        {into}
        SELECT lines.id, gives, CASE WHEN voided_at IS NULL THEN 'valid' ELSE 'revoked' END,
            coalesce(pass_code, code), barcode, granted_at, expires_at, voided_at
        FROM lines LEFT JOIN wallets ON line_id = lines.id AND gives = 'credits'
        WHERE granted_at IS NOT NULL ORDER BY lines.id
    """)
    # A credit that was given for a seat. One that had been taken back was left with no classes.
    op.execute(f"""
        {into}
        SELECT lines.id, 'credits',
            CASE WHEN json_array_length(classes) > 0 THEN 'valid' ELSE 'revoked' END,
            code, NULL, voided_at, expires_at,
            CASE WHEN json_array_length(classes) = 0 THEN expires_at END
        FROM lines JOIN wallets ON line_id = lines.id WHERE gives <> 'credits' ORDER BY lines.id
    """)


def _make_balances() -> None:
    op.create_table(
        "balances",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "grant_id", sa.Integer(), sa.ForeignKey("grants.id"), nullable=False, unique=True
        ),
        sa.Column("state", sa.String(length=32), nullable=False),
        sa.Column("classes", sa.JSON(), nullable=False),
        sa.Column("issued", _BIG, nullable=False),
        sa.Column("balance", _BIG, nullable=False),
        sa.CheckConstraint("balance >= 0", name=op.f("ck_balances_not_overdrawn")),
    )
    op.create_table(
        "balance_entries",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "balance_id", sa.Integer(), sa.ForeignKey("balances.id"), nullable=False, index=True
        ),
        sa.Column("line_id", sa.Integer(), sa.ForeignKey("lines.id"), index=True),
        sa.Column("why", sa.String(length=32), nullable=False),
        sa.Column("change", _BIG, nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
    )
    # Each keeps its wallet's id, which a queued job may name.
    its_credits = "SELECT count(*) FROM credits WHERE wallet_id = wallets.id"
    op.execute(f"""
        INSERT INTO balances (id, grant_id, state, classes, issued, balance)
        SELECT wallets.id, grants.id,
            CASE WHEN json_array_length(classes) > 0 AND ({its_credits} AND state <> 'revoked') > 0
                THEN 'open' ELSE 'closed' END,
            classes, ({its_credits}), ({its_credits} AND state = 'available')
        FROM wallets JOIN grants ON grants.code = wallets.code
    """)
    if op.get_bind().dialect.name == "postgresql":
        op.execute("SELECT setval(pg_get_serial_sequence('balances', 'id'), max(id)) FROM balances")
    into = "INSERT INTO balance_entries (balance_id, line_id, why, change, at)"
    op.execute(f"""
        {into} SELECT balances.id, NULL, 'issued', issued, valid_from
        FROM balances JOIN grants ON grants.id = grant_id ORDER BY balances.id
    """)
    op.execute(f"""
        {into} SELECT wallet_id, line_id, 'drawn', -1, created_at
        FROM credits JOIN lines ON lines.id = line_id JOIN orders ON orders.id = order_id
        WHERE credits.state IN ('reserved', 'spent') ORDER BY line_id
    """)
    op.execute(f"""
        {into} SELECT wallet_id, NULL, 'revoked', -count(*), max(coalesce(revoked_at, valid_from))
        FROM credits JOIN balances ON balances.id = wallet_id JOIN grants ON grants.id = grant_id
        WHERE credits.state = 'revoked' GROUP BY wallet_id ORDER BY wallet_id
    """)


def _make_customers() -> None:
    op.create_table(
        "customers",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("email", sa.Text(), nullable=False, unique=True),
        sa.Column("name", sa.Text()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.execute("""
        INSERT INTO customers (email, name, created_at)
        SELECT email, (
            SELECT name FROM orders WHERE email = paid.email AND name IS NOT NULL
                AND paid_at IS NOT NULL ORDER BY id LIMIT 1
        ), min(paid_at)
        FROM orders AS paid WHERE paid_at IS NOT NULL AND email <> ''
        GROUP BY email ORDER BY min(id)
    """)
    with op.batch_alter_table("orders") as orders:
        orders.add_column(sa.Column("customer_id", sa.Integer()))
        orders.create_foreign_key(
            op.f("fk_orders_customer_id"), "customers", ["customer_id"], ["id"]
        )
        orders.create_index(op.f("ix_orders_customer_id"), ["customer_id"])
    op.execute(
        "UPDATE orders SET customer_id = (SELECT id FROM customers WHERE email = orders.email) "
        "WHERE paid_at IS NOT NULL"
    )
