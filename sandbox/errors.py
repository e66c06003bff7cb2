"""Errors in Stripe's shape."""

from typing import Any


class ApiError(Exception):
    def __init__(
        self, message: str, status: int = 400, *, kind: str = "invalid_request_error", **fields: Any
    ) -> None:
        super().__init__(message)
        self.status = status
        self.body: dict[str, Any] = {"error": {"type": kind, "message": message, **fields}}


class BadParameter(ApiError):
    """Raised before any work begins, so an idempotency key does not remember it."""

    def __init__(self, param: str, message: str, **fields: str) -> None:
        super().__init__(message, 400, param=param, **fields)


def injected(status: int) -> ApiError:
    if status == 409:
        return ApiError(
            "A request with this key is still running.", 409, code="idempotency_key_in_use"
        )
    if status == 429:
        return ApiError("Another request holds this object.", 429, code="lock_timeout")
    kind = "api_error" if status >= 500 else "invalid_request_error"
    return ApiError("The sandbox was told to fail this request.", status, kind=kind)
