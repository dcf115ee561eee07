"""Reading with local weights: in chunks, under the precision guard, and over all processes."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from mrcbench.base.errors import InputError
from mrcbench.models.reader import Calibrations, Prediction, Query
from mrcbench.models.runtime.local_weights import LocalWeights

if TYPE_CHECKING:
    from mrcbench.models.runtime.network import Network
    from mrcbench.models.runtime.precision import ChunkStages, GuardedReading, Head


class LocalReading:
    def __init__(self, weights: LocalWeights, make_head: Callable[["Network"], "Head"]) -> None:
        self._weights = weights
        self._make_head = make_head

    def load(self) -> "GuardedReading":
        from mrcbench.models.runtime.precision import GuardedReading

        return self._weights.built(self, lambda network: GuardedReading(network, self._make_head(network)))

    def read(self, queries: Sequence[Query], calibrations: Calibrations | None) -> Iterator[dict[str, Prediction]]:
        self._main_fingerprint = self._weights.fingerprint
        return self.load().read(queries, calibrations, self._stages)

    def _stages(self) -> "ChunkStages":
        """Runs in any process. A worker gets this object without its weights, and loads its own copy."""
        if self._weights.fingerprint != self._main_fingerprint:
            source = self._weights.stored.source
            raise InputError(f"The processes hold different copies of {source}. Give all the same one.")
        return self.load().stages()
