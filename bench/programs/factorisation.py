"""autograd: steps of a matrix factorisation"""

import autograd.numpy as anp
import numpy as np
from autograd import grad
from clock import measure

rng = np.random.default_rng(0)
users, items = rng.integers([[20_000], [5_000]], size=(2, 100_000))
ratings = rng.standard_normal(len(users))
start = [rng.standard_normal((count, 32)) / 10 for count in (20_000, 5_000)]


def loss(factors: list[np.ndarray]) -> float:
    return anp.mean((anp.sum(factors[0][users] * factors[1][items], axis=1) - ratings) ** 2)


def job() -> list[np.ndarray]:
    factors = start
    for _ in range(10):
        factors = [
            each - 50 * slope for each, slope in zip(factors, grad(loss)(factors), strict=True)
        ]
    return factors


measure(job)
