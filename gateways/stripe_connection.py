"""The SDK's client for one key, with its errors turned into ours."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import requests
import stripe
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies

from gateways.stripe_gate import MOST_WAITING, Gate
from rules.errors import KeyRefused, UpstreamRefused, UpstreamUnreachable
from rules.permissions import Ability

log = logging.getLogger(__name__)

stripe.enable_telemetry = False

_gate = Gate()

FULL_PAGE = 100  # the most objects that Stripe lists in one answer


@contextmanager
def ignoring_missing() -> Iterator[None]:
    """Carry on if the object was deleted at Stripe, or belongs to Stripe's other mode."""
    try:
        yield
    except UpstreamRefused as error:
        if error.code != "resource_missing":
            raise


class StripeConnection:
    def __init__(
        self,
        secret_key: str,
        api_base: str,
        timeout: float,
        retries: int,
        on_key_refused: Callable[[Ability], None],
    ) -> None:
        # One pool for all threads. With the SDK's pool for each thread, most calls would have to
        # open a new connection.
        connections = requests.Session()
        # The proxy is looked up once, or requests would search the environment on every call.
        connections.proxies, connections.trust_env = get_environ_proxies(api_base), False
        connections.mount(api_base, HTTPAdapter(pool_maxsize=MOST_WAITING))
        self.client = stripe.StripeClient(
            secret_key,
            base_addresses={"api": api_base},
            max_network_retries=retries,
            http_client=stripe.RequestsClient(timeout=timeout, session=connections),
        )
        self.api = self.client.v1
        self._on_key_refused = on_key_refused

    @contextmanager
    def calling(self, needs: Ability | None) -> Iterator[None]:
        """Limit how many calls run at once, and turn the SDK's errors into ours.

        `needs` is the permission to report if the key is refused, or None if the shop can work
        without this call.
        """
        try:
            with _gate.passing():
                yield
        except stripe.APIConnectionError:
            log.warning("Stripe did not answer")
            raise UpstreamUnreachable from None
        except stripe.StripeError as error:
            # `error.code` is None for a 409 or a 429. Stripe's message can quote a buyer or a key.
            code, param = (getattr(error.error, name, None) for name in ("code", "param"))
            status, said = error.http_status or 500, error.user_message or ""
            log.warning(
                "Stripe answered %s: code=%s param=%s request=%s",
                *(status, code, param, error.request_id),
            )
            if lacking := {401: Ability.ANYTHING, 403: needs}.get(status):
                self._on_key_refused(lacking)
                raise KeyRefused(status, lacking, said) from None
            raise UpstreamRefused(status, code, said) from None

    def send(self, needs: Ability, method: str, path: str, **params: Any) -> dict[str, Any]:
        """Returns plain JSON, since building the SDK's objects takes a tenth of a sale's CPU."""
        with self.calling(needs):
            answer = self.client.raw_request(method, f"/v1/{path}", **params)
        return dict(answer.data)
