"""Licence keys. Buyers' copies of the seller's software make these calls, with no API key."""

from typing import Self

from pydantic import BaseModel

from blueprints import visitor
from blueprints.api.bodies import DeviceBody, LicenceBody
from blueprints.api.endpoint import endpoint
from models import Grant
from rules.actors import BUYER
from services import limits
from services.grants import licences


class Licence(BaseModel):
    valid: bool
    activations: int

    @classmethod
    def of(cls, grant: Grant | None, device: str | None = None) -> Self:
        """A key that has ended gets the same answer as one that never existed."""
        if grant is None or not licences.works(grant):
            return cls(valid=False, activations=0)
        in_use = [each.device for each in licences.devices(grant)]
        return cls(valid=not device or device in in_use, activations=len(in_use))


@endpoint("POST", "/licences/validate", needs_key=False)
def validate_licence(body: LicenceBody) -> Licence:
    """Whether a key is valid, and on how many devices it is in use."""
    return Licence.of(_find(body), body.device)


@endpoint("POST", "/licences/activate", needs_key=False)
def activate_licence(body: DeviceBody) -> Licence:
    """Use a key on a device. The same device counts once."""
    if grant := _find(body):
        licences.activate(grant, body.device)
    return Licence.of(grant)


@endpoint("POST", "/licences/deactivate", needs_key=False)
def deactivate_licence(body: DeviceBody) -> Licence:
    """Free a device."""
    if grant := _find(body):
        limits.spend(limits.CHANGES_TO_DEVICES.on(str(grant.id)))
        licences.free(grant, body.device, BUYER)
    return Licence.of(grant)


def _find(body: LicenceBody) -> Grant | None:
    limits.spend(limits.LICENCE_FROM_NETWORK.on(visitor.network_digest()))
    return licences.find(body.key, body.product)
