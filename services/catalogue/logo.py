"""The brand's logo, for an email or a PDF to carry."""

import logging
from typing import TYPE_CHECKING

from rules.errors import BucketError
from rules.storefront import Brand
from services.catalogue import pictures
from services.storage import storage

if TYPE_CHECKING:
    from gateways.letterheads import Logo

log = logging.getLogger(__name__)


def of(brand: Brand) -> "Logo | None":
    """None if there is none or it cannot be read, which must not hold up a pass or a receipt."""
    if brand.logo is None:
        return None
    from gateways import letterheads

    _large, small = pictures.names_of(brand.logo)
    try:
        return letterheads.read(storage.local_picture(small) or storage.fetch_picture(small))
    except BucketError as error:
        log.warning("The logo is left out. %s", error)
        return None
    except OSError:
        log.warning("The logo's file cannot be read, so it is left out. Upload it again.")
        return None
