"""The bundled bit generator."""

from __future__ import annotations

import copy
import operator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cyops._core.base.ext import read_size
from cyops._core.rng.ext import entropy_of
from cyops._core.rng.generator import Engine

if TYPE_CHECKING:
    from collections.abc import Mapping

    from cyops._types import Seed

# Polynomials over GF(2), one bit for each coefficient: that of the generator's step, and
# x ** (2 ** 64) modulo it (Blackman and Vigna).
_CHARACTERISTIC = 0x1_0031BCF2F855D6E5_8DAE70779760B081
_JUMP = 0x0992CCAF6A6FCA05_2BD7A6A6E99C2DDC


class Xoroshiro128(Engine):
    """xoroshiro128++ 1.0 (Blackman and Vigna), as a `numpy.random.BitGenerator`.

    Its raw stream for a seed is the same in every release.

    Parameters
    ----------
    seed : None, int, SeedSequence, Generator, BitGenerator or RandomState
        The state is the seed's ``SeedSequence.generate_state(2, np.uint64)``.

    Examples
    --------
    >>> hex(Xoroshiro128(42).random_raw())
    '0xe3b2bd0d0c2ef3e4'
    >>> np.random.Generator(Xoroshiro128(7)).normal(size=3).shape
    (3,)
    """

    __module__ = "cyops"  # pickles name the class by this

    def __init__(self, seed: Seed = None) -> None:
        if not isinstance(seed, np.random.bit_generator.ISeedSequence | None):
            entropy = entropy_of(seed)
            seed = np.random.SeedSequence(
                int(seed) if isinstance(seed, int | np.integer) else entropy
            )
        super().__init__(seed)

    @property
    def state(self) -> Mapping[str, Any]:
        """The state as a dict. Assigning one back repeats the stream from there."""
        s0, s1, has_uint32, uinteger = self._read()
        return {
            "bit_generator": "Xoroshiro128",
            "state": {"s": np.array([s0, s1], np.uint64)},
            "has_uint32": has_uint32,
            "uinteger": uinteger,
        }

    @state.setter
    def state(self, value: Mapping[str, Any], /) -> None:
        if not isinstance(value, dict):
            raise TypeError(f"state must be a dict, not {type(value).__name__}")
        if value.get("bit_generator") != "Xoroshiro128":
            raise ValueError(f"state is for {value.get('bit_generator')!r}, not 'Xoroshiro128'")
        try:
            s0, s1 = map(operator.index, value["state"]["s"])
            if s0 == s1 == 0:
                raise ValueError("all zeros would never change")
            self._write(s0, s1, value["has_uint32"], value["uinteger"])
        except (KeyError, OverflowError, ValueError) as error:
            raise ValueError(
                "state needs ['state']['s'] of two uint64, not both zero, and 'has_uint32' and "
                f"'uinteger': {error}"
            ) from None

    def jumped(self, jumps: int = 1) -> Self:
        """Give a copy that is ``jumps * 2**64`` steps ahead, for a stream that cannot overlap.

        Its seed sequence is made from its state, so that it spawns children of its own.

        Examples
        --------
        >>> streams = [np.random.Generator(Xoroshiro128(7).jumped(k)) for k in range(4)]
        >>> len({stream.random() for stream in streams})
        4
        """
        polynomial = 1
        for bit in f"{read_size(jumps, 'jumps'):b}":
            polynomial = _multiply(polynomial, polynomial)
            if bit == "1":
                polynomial = _multiply(polynomial, _JUMP)
        ahead = copy.deepcopy(self)
        ahead._leap(polynomial & (2**64 - 1), polynomial >> 64)
        return ahead


def _multiply(a: int, b: int) -> int:
    product = 0
    while a:
        if a & 1:
            product ^= b
        a, b = a >> 1, b << 1
        if b >> 128:
            b ^= _CHARACTERISTIC
    return product
