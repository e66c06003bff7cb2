"""The outside world. Each gateway returns our own types and raises our own errors."""

import importlib
import sys
import warnings


def _load_requests_without_detectors() -> None:
    """Its detectors of encodings would take 2 MB of every worker, and no gateway needs one."""
    hidden = [name for name in ("chardet", "charset_normalizer") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    with warnings.catch_warnings(action="ignore"):  # requests works without them, but warns
        importlib.import_module("requests")
    for name in hidden:
        del sys.modules[name]  # reading a spreadsheet needs chardet


_load_requests_without_detectors()
