"""Conversions and an exponential for the kernels, in IEEE arithmetic alone."""

import triton
import triton.language as tl

from cyops.torch._gpu.launching import Block, Int


@triton.jit
def widen(stored: Block, KIND: tl.constexpr) -> Block:
    """Halves become float32. Others stay as they are."""
    if tl.bfloat16 == KIND:
        wide = (stored.to(tl.int32) << 16).to(tl.float32, bitcast=True)
    elif tl.float16 == KIND:
        wide = stored.to(tl.float32)
    else:
        wide = stored
    return wide


@triton.jit
def to_odd(value: Block) -> Block:
    """As float32. Where that rounds, the last bit is set, so that a second rounding is right."""
    near = value.to(tl.float32)
    if value.dtype == tl.float64:
        back = near.to(tl.float64)
        too_large = tl.where(value < 0, back < value, back > value)
        bits = near.to(tl.int32, bitcast=True) - too_large.to(tl.int32)
        near = (bits | (back != value).to(tl.int32)).to(tl.float32, bitcast=True)
    return near


@triton.jit
def narrow(value: Block, KIND: tl.constexpr) -> Block:
    """Rounded once, as it is stored."""
    if tl.bfloat16 == KIND:
        single = to_odd(value)
        bits = single.to(tl.uint32, bitcast=True)
        bits = tl.where(single != single, 0x7FC0, (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16)
        stored = bits.to(tl.uint16).to(tl.int16, bitcast=True)
    elif tl.float16 == KIND:
        stored = to_odd(value).to(tl.float16)
    else:
        stored = value.to(KIND)
    return stored


@triton.jit
def exp_below(x: Block) -> Block:
    """For x of at most 0, or NaN. `tl.exp` is only approximate."""
    lowest = -746.0 if x.dtype == tl.float64 else -104.0
    inside = tl.where(x > lowest, x, lowest)
    power = (inside * 1.4426950408889634 - 0.5).to(tl.int32)
    # Cody and Waite's reduction: the first part of ln 2 has so few bits that its product is exact.
    rest = inside - power.to(x.dtype) * 0.693359375 + power.to(x.dtype) * 2.1219444005469057e-4
    terms: tl.constexpr = 13 if x.dtype == tl.float64 else 7
    series = rest * (1 / terms) + 1
    for k in tl.static_range(terms - 1, 0, -1):
        series = series * (rest * (1 / k)) + 1
    # Two factors, since one would be subnormal at the lower end.
    half = power >> 1
    result = series * _power_of_two(half, x.dtype) * _power_of_two(power - half, x.dtype)
    return tl.where(x != x, x, result)


@triton.jit
def _power_of_two(power: Block, KIND: tl.constexpr) -> Block:
    if tl.float64 == KIND:
        result = ((power.to(tl.int64) + 1023) << 52).to(tl.float64, bitcast=True)
    else:
        result = ((power + 127) << 23).to(tl.float32, bitcast=True)
    return result


@triton.jit
def ordinal(value: Block) -> Block:
    """An int64 that sorts as a float32 or a float64 does. The two zeros have the same one."""
    if value.dtype == tl.float64:
        bits = value.to(tl.int64, bitcast=True)
        size = bits & 0x7FFFFFFFFFFFFFFF
    else:
        bits = value.to(tl.int32, bitcast=True)
        size = (bits & 0x7FFFFFFF).to(tl.int64)
    return tl.where(bits < 0, -size, size)


@triton.jit
def value_of_ordinal(number: Block, BITS: tl.constexpr) -> Block:
    """As float64. Beyond the infinities it is NaN."""
    size = tl.where(number < 0, -number, number)
    if BITS == 64:
        value = size.to(tl.float64, bitcast=True)
    else:
        value = size.to(tl.int32).to(tl.float32, bitcast=True).to(tl.float64)
    return tl.where(number < 0, value * -1.0, value)


@triton.jit
def numbers_from(tile: Int, SIZE: tl.constexpr) -> Block:
    """The positions in this tile, as int64, so that no offset made from them can wrap."""
    return tile.to(tl.int64) * SIZE + tl.arange(0, SIZE)


@triton.jit
def column_offsets(
    column: Block, middle: Int, inner: Int, outer_step: Int, middle_step: Int, inner_step: Int
) -> Block:
    """The columns of an `Operand` are its three axes beside the rows, in C order."""
    line = column // inner
    return line // middle * outer_step + line % middle * middle_step + column % inner * inner_step
