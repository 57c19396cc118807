"""What is known of a pair circuit before any data arrive."""

from dataclasses import dataclass
from functools import lru_cache

from ..circuit.expressions import Uses, uses
from ..circuit.pairs import Halves, halves, is_symmetric
from ..circuit.template import Template


@dataclass(frozen=True)
class Structure:
    halves: Halves | None
    is_symmetric: bool

    @property
    def is_overlap(self) -> bool:
        return self.halves is not None and self.halves.state == self.halves.effect


@lru_cache(maxsize=64)
def structure(template: Template) -> Structure:
    network = template.network.marginal(template.network.outputs)
    requirements = template.lowered.requirements
    needs_both = any(uses(needed.value) & Uses.DATA == Uses.DATA for needed in requirements)
    cut = None if needs_both else halves(network, template.pattern)
    return Structure(cut, is_symmetric(network))


def is_overlap(template: Template) -> bool:
    return not template.is_pair or structure(template).is_overlap
