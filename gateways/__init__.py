"""The outside world. Each gateway returns our own types and raises our own errors."""

import sys

# requests would load this detector of encodings, which takes 1.5 MB, and then use chardet instead.
sys.modules.setdefault("charset_normalizer", None)  # type: ignore[arg-type]
