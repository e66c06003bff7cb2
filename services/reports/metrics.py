"""Figures for Prometheus. They come from the database, so any worker gives the whole shop's."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from gateways import clock
from models import Job, Order, Payment
from models.database import db
from models.states import JobState
from services import last_seen
from services.upkeep import attention, order_concerns


class ShopCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        now, count = clock.now(), sa.func.count()
        overdue = sa.and_(Job.state != JobState.DONE, Job.run_at <= now)
        queries = {
            ("orders", "state"): sa.select(Order.state, count).group_by(Order.state),
            ("payments_returned", "reason"): sa.select(Payment.returned_for, count)
            .where(Payment.returned_for.is_not(None))
            .group_by(Payment.returned_for),
            ("jobs_due", "kind"): sa.select(Job.kind, count).where(overdue).group_by(Job.kind),
        }
        figures: dict[tuple[str, str], dict[Any, float]] = {
            name: dict(db.session.execute(query).all()) for name, query in queries.items()
        }
        figures["needs_attention", "kind"] = dict(
            Counter(each.kind for each in (*attention.about_the_shop(), *order_concerns.find()))
        )
        figures["silence_seconds", "of"] = {
            name: (now - at).total_seconds()
            for name, at in last_seen.times().items()
            if name in (last_seen.WORKER, last_seen.WEBHOOK)
        }
        for (name, label), values in figures.items():
            gauge = GaugeMetricFamily(
                f"holdfirst_{name}", f"{name.replace('_', ' ')}, by {label}", labels=[label]
            )
            for value, number in values.items():
                gauge.add_metric([str(value)], number)
            yield gauge
