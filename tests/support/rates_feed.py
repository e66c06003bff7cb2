"""A stand-in for the European Central Bank's feed."""

import threading
import time
from decimal import Decimal

from werkzeug import Request, Response
from werkzeug.serving import make_server

from gateways import clock
from rules import exchange
from services.catalogue import rates

# So a pound is 120 rupees, 7.50 reais and 1.25 dollars.
_ROUND_FIGURES = {"GBP": "0.8", "INR": "96", "BRL": "6", "USD": "1"}


class RatesFeed:
    def __init__(self, world):
        self._world, self.asked = world, 0
        usual = {code: each.per_euro for code, each in exchange.bundled().last_good.items()}
        self.rates = {code: rate for code, rate in usual.items() if code != "EUR"}
        self.rates |= {code: Decimal(rate) for code, rate in _ROUND_FIGURES.items()}
        self.status, self.body, self.day, self.seconds = 200, None, None, 0
        self._server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}/eurofxref-daily.xml"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        self._world.configure(rates_url=self.url)
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def is_read(self, after=0):
        """If the shop finds that it is time."""
        self._world.skip(after)
        with self._world.app.app_context():
            rates.refresh_if_due()

    def xml(self):
        cubes = "".join(f"<Cube currency='{code}' rate='{it}'/>" for code, it in self.rates.items())
        return (
            '<?xml version="1.0" encoding="UTF-8"?>\n<gesmes:Envelope '
            'xmlns:gesmes="http://www.gesmes.org/xml/2002-08-01" '
            'xmlns="http://www.ecb.int/vocabulary/2002-08-01/eurofxref">'
            "<gesmes:subject>Reference rates</gesmes:subject>"
            f"<Cube><Cube time='{self.day or clock.now().date()}'>{cubes}</Cube></Cube>"
            "</gesmes:Envelope>"
        )

    @Request.application
    def _answer(self, _request):
        self.asked += 1
        time.sleep(self.seconds)
        return Response(self.xml() if self.body is None else self.body, self.status)
