from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from cyops._types import Array, SamplingMethod, Seed

def read_mask(value: object) -> Array: ...
def mask_shape(flags: Any, shape: tuple[float, ...]) -> tuple[float, ...]: ...
def read_doubles(value: object, name: str) -> Array: ...
def name_rows(logits: object, probs: object) -> str: ...
def check_classes(name: str, ndim: int) -> int: ...
def row_seeds(seed: object, name: str, rows: object) -> list[Any] | None: ...
def categorical(
    logits: ArrayLike | None = None,
    num_samples: int | None = None,
    dtype: DTypeLike | None = ...,
    seed: Seed | list[Any] | Array = None,
    *,
    probs: ArrayLike | None = None,
    replace: bool = True,
    temperature: ArrayLike = 1.0,
    top_k: ArrayLike | None = None,
    top_p: ArrayLike | None = None,
    min_p: ArrayLike | None = None,
    return_logprobs: bool = False,
    mask: ArrayLike | None = None,
    method: SamplingMethod = "independent",
) -> Any: ...
def likeliest(logits: ArrayLike, k: int, /) -> tuple[Array, Array, Any]: ...
