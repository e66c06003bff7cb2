"""A proportion, with bounds that allow for how small its sample is."""

from dataclasses import dataclass
from math import sqrt

# Three standard errors, since two hundred countries are each given the chance to look odd.
_Z = 3


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    @property
    def seen(self) -> float:
        return min(1, self.part / self.whole) if self.whole else 0

    @property
    def at_least(self) -> float:
        return self._bound(-_Z) if self.whole else 0

    @property
    def at_most(self) -> float:
        return self._bound(_Z) if self.whole else 1

    def _bound(self, z: int) -> float:
        """Wilson's score interval."""
        seen, whole = self.seen, self.whole
        spread = z * sqrt(seen * (1 - seen) / whole + z**2 / (4 * whole**2))
        return (seen + z**2 / (2 * whole) + spread) / (1 + z**2 / whole)
