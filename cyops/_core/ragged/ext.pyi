from typing import Any

from numpy.typing import ArrayLike

from cyops._types import Seed

def segment_sample(
    offsets: ArrayLike,
    num_samples: int | None = None,
    *,
    probs: ArrayLike | None = None,
    rows: ArrayLike | None = None,
    replace: bool = True,
    seed: Seed = None,
) -> Any: ...
