import pytest

pytest.register_assert_rewrite(
    "tests.support", "tests.histories.machine", "tests.histories.reckoning"
)
