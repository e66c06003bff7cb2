"""HTTP: parse a request, call a service, render the answer."""

import sys
from types import ModuleType

# Flask-Login would load Flask's test client and Python's debugger, half a megabyte of every worker.
_no_test_client = ModuleType("flask_login.test_client")
vars(_no_test_client)["FlaskLoginClient"] = None
sys.modules.setdefault(_no_test_client.__name__, _no_test_client)
