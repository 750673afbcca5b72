"""One record for each reduction: the state that it keeps, what it reads there, and its dtype."""
cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT64_MIN, uint64_t
from libc.string cimport memcmp, memset

from cyops._core.base.dtypes cimport (
    dtype_of,
    is_complex,
    is_half,
    is_inexact,
    is_integer,
    is_signed,
    product_kind,
    size_of,
    widest,
)
from cyops._core.segment.tracks cimport Track
from cyops._loops.base cimport table
from cyops._loops.base.numbers cimport NAT
from cyops._loops.base.support cimport double_bits, intp
from cyops._loops.base.table cimport Op
from cyops._loops.segment cimport table as states
from cyops._loops.segment.table cimport StateKind, Statistic

import numpy as np

cnp.import_array()

cdef cnp.dtype INT64 = np.dtype(np.int64), FLOAT64 = np.dtype(np.float64)


cdef intp keep(const Needs* needs, Track track) noexcept:
    """The number of the track, which ops that need the same one share."""
    cdef intp k
    for k in range(needs.tracks.count):
        if memcmp(&needs.tracks.each[k], &track, sizeof(Track)) == 0:
            return k
    needs.tracks.each[needs.tracks.count] = track
    needs.tracks.count += 1
    return needs.tracks.count - 1


cdef Track track_of(const Needs* needs, StateKind state, Kind wide, bint narrow) noexcept:
    """With `narrow`, its loops widen float32 themselves."""
    cdef Track track
    memset(&track, 0, sizeof(Track))
    track.state, track.cell, track.loaded = state, wide, wide
    track.rules.skipna, track.rules.sign = -<uint64_t>needs.skipna, 1
    track.product = product_kind(needs.kind, wide) if needs.scaled else table.OPAQUE
    if narrow and needs.kind in (table.F32, table.C64) and not needs.tracks.weighted:
        track.loaded = needs.kind
    return track


cdef Track scattered(const Needs* needs, Op op, Kind cell) noexcept:
    cdef Track track = track_of(needs, states.SCATTERED, cell, True)
    track.op = op
    return track


cdef inline Output read(const Needs* needs, Track track, Statistic statistic, Kind kind) noexcept:
    return Output(keep(needs, track), statistic, False, 0, kind, kind, NULL)


cdef inline Kind whole_kind(const Needs* needs) noexcept:
    return table.U64 if needs.kind == table.U64 else table.I64


cdef inline bint is_whole(const Needs* needs) noexcept:
    return not is_inexact(needs.kind)


cdef Track average(const Needs* needs) noexcept:
    if needs.kind == table.TIME:
        return track_of(needs, states.TICKS, table.I64, False)
    if is_complex(needs.kind):
        return track_of(needs, states.COMPLEX_AVERAGE, table.C128, False)
    return track_of(needs, states.AVERAGE, table.F64, True)


cdef inline bint summarises(const Needs* needs) noexcept:
    return needs.has_moments and needs.has_extremes and not (needs.placed or is_whole(needs))


cdef Track moments(const Needs* needs) noexcept:
    if summarises(needs):
        return track_of(needs, states.SUMMARY, table.F64, False)
    if not (is_integer(needs.kind) and size_of(needs.kind) == 8):
        return track_of(needs, states.MOMENTS, table.F64, False)
    cdef Track track = track_of(needs, states.WHOLE_MOMENTS, needs.kind, False)
    track.rules.bias = 0 if is_signed(needs.kind) else <uint64_t>INT64_MIN
    return track


cdef Track best(const Needs* needs, Op op) noexcept:
    cdef Track track
    if not is_whole(needs):
        track = track_of(needs, states.BEST, table.F64, True)
        track.rules.sign = -1 if op == table.MIN else 1
        track.rules.placed = needs.placed
        return track
    track = track_of(needs, states.WHOLE_BEST, whole_kind(needs), False)
    track.rules.flip, track.rules.placed = ~<uint64_t>0 if op == table.MIN else 0, needs.placed
    if needs.kind == table.U64:
        track.rules.bias = <uint64_t>INT64_MIN
    elif needs.kind == table.TIME and op == table.MAX:  # NaT wraps around, and wins as NaN does
        track.rules.bias = ~<uint64_t>0
    return track


cdef Output total(const Needs* needs, Kind accumulator) noexcept:
    if needs.kind == table.TIME or needs.skipna or needs.tracks.weighted or (
            is_complex(accumulator) and needs.scanning):
        return read(needs, average(needs), states.VALUE, accumulator)
    if is_complex(accumulator) or not (needs.flat or needs.scanning):
        return read(needs, scattered(needs, table.ADD, accumulator), states.VALUE, accumulator)
    cdef StateKind state = states.SUM if accumulator == table.F64 else states.WHOLE_SUM
    return read(needs, track_of(needs, state, accumulator, True), states.VALUE, accumulator)


cdef Output product(const Needs* needs, Kind accumulator) noexcept:
    cdef StateKind state = (
        states.COMPLEX_PRODUCT if is_complex(accumulator) else
        states.PRODUCT if is_inexact(accumulator) else states.WHOLE_PRODUCT)
    return read(needs, track_of(needs, state, accumulator, False), states.VALUE, accumulator)


cdef Output count(const Needs* needs, Kind accumulator) noexcept:
    if not (needs.uneven or needs.has_moments):
        return Output(FROM_COUNTS, states.COUNT, False, 0, table.I64, table.I64, NULL)
    cdef Track track = moments(needs) if needs.has_moments else average(needs)
    if needs.tracks.weighted:
        return read(needs, track, states.WEIGHT, table.F64)
    return read(needs, track, states.COUNT, table.I64)


cdef Output mean(const Needs* needs, Kind accumulator) noexcept:
    if needs.kind == table.TIME:
        return read(needs, average(needs), states.MEAN, table.I64)
    accumulator = table.C128 if is_complex(accumulator) else table.F64
    if needs.has_moments:
        return read(needs, moments(needs), states.MEAN, accumulator)
    if needs.uneven or needs.tracks.width == 1 and not needs.by_offsets:
        return read(needs, average(needs), states.MEAN, accumulator)
    cdef Output output = total(needs, accumulator)
    output.divided = True
    return output


cdef Output variance(const Needs* needs, Kind accumulator) noexcept:
    return read(needs, moments(needs), states.VARIANCE, table.F64)


cdef Output deviation(const Needs* needs, Kind accumulator) noexcept:
    return read(needs, moments(needs), states.DEVIATION, table.F64)


cdef Output extreme(const Needs* needs, Op op) noexcept:
    cdef Kind cell = table.F32 if is_half(needs.kind) else needs.kind
    if summarises(needs):
        return read(
            needs, moments(needs), states.LOWEST if op == table.MIN else states.HIGHEST, table.F64)
    if not (needs.flat or needs.skipna or needs.kind == table.TIME or needs.scanning):
        return read(needs, scattered(needs, op, cell), states.VALUE, cell)
    cdef Track track = best(needs, op)
    cdef Output output = read(needs, track, states.VALUE, track.cell)
    cdef uint64_t highest = 1 if needs.kind == table.BOOL else (
        ~<uint64_t>0 >> (64 - 8 * size_of(needs.kind) + is_signed(needs.kind)))
    if needs.kind == table.TIME:
        output.empty = NAT
    elif not is_whole(needs):
        output.empty = double_bits(
            NAN if needs.skipna else INFINITY if op == table.MIN else -INFINITY)
    else:
        output.empty = highest if op == table.MIN else ~highest if is_signed(needs.kind) else 0
    return output


cdef Output least(const Needs* needs, Kind accumulator) noexcept:
    return extreme(needs, table.MIN)


cdef Output greatest(const Needs* needs, Kind accumulator) noexcept:
    return extreme(needs, table.MAX)


cdef Output place_of_least(const Needs* needs, Kind accumulator) noexcept:
    return read(needs, best(needs, table.MIN), states.POSITION, table.I64)


cdef Output place_of_greatest(const Needs* needs, Kind accumulator) noexcept:
    return read(needs, best(needs, table.MAX), states.POSITION, table.I64)


cdef Output edge(const Needs* needs, bint last) noexcept:
    cdef Track track = (track_of(needs, states.WHOLE_EDGE, whole_kind(needs), False)
                        if is_whole(needs) else track_of(needs, states.EDGE, table.F64, False))
    track.rules.last = last
    cdef Output output = read(needs, track, states.VALUE, track.cell)
    if needs.kind == table.TIME:
        output.empty = NAT
    elif not is_whole(needs):
        output.empty = double_bits(NAN)
    return output


cdef Output first(const Needs* needs, Kind accumulator) noexcept:
    return edge(needs, False)


cdef Output last(const Needs* needs, Kind accumulator) noexcept:
    if needs.alone and not needs.skipna and needs.kind != table.TIME:
        return read(needs, scattered(needs, table.ASSIGN, needs.kind), states.VALUE, needs.kind)
    return edge(needs, True)


cdef Output log_sum(const Needs* needs, Kind accumulator) noexcept:
    return read(
        needs, track_of(needs, states.EXPS, table.F64, not needs.widened), states.VALUE, table.F64)


cdef Output ranked(const Needs* needs, Kind accumulator) noexcept:
    return Output(FROM_SORTING, states.VALUE, False, 0, table.F64, table.F64, NULL)


cdef cnp.dtype as_mean(cnp.dtype dtype, const Needs* needs):
    return dtype if is_inexact(needs.kind) or needs.kind == table.TIME else FLOAT64


cdef cnp.dtype as_sum(cnp.dtype dtype, const Needs* needs):
    if needs.tracks.weighted or is_inexact(needs.kind) or needs.kind == table.TIME:
        return as_mean(dtype, needs)
    return dtype_of(widest(needs.kind))


cdef cnp.dtype as_count(cnp.dtype dtype, const Needs* needs):
    return FLOAT64 if needs.tracks.weighted else INT64


cdef cnp.dtype as_values(cnp.dtype dtype, const Needs* needs):
    return dtype


cdef cnp.dtype as_int64(cnp.dtype dtype, const Needs* needs):
    return INT64


@cython.final
cdef class Reduction:
    """An op's record. Its traits are words.

    weights, scale, q: it takes that argument.
    scan: `segment_scan` has it.
    moments: it needs them, so that a count and a mean can be read there too.
    wraps: its integer result may wrap at 64 bits.
    highest, lowest: an empty segment has that value of the result's dtype.
    stateless: with no options it keeps no state, but counts or sorts the entries.
    placed: it depends on the positions of the entries.
    """

    cdef bint takes(self, cnp.dtype dtype) except -1:
        return dtype.kind not in b"cmM" or chr(dtype.kind) in self.also_takes

    cdef int require_takes(self, Segments segments) except -1:
        if not self.takes(segments.dtype):
            raise TypeError(
                f"{segments.name} has dtype {segments.dtype}, which op {self.name!r} does not take")
        if segments.weighted and segments.kind == table.TIME:
            raise TypeError(f"{segments.name} has dtype {segments.dtype}, but weights need numbers")
        return 0


cdef dict REDUCTIONS = {}


cdef int define(str name, Source source, Typing dtype, str also_takes, str traits) except -1:
    cdef Reduction record = REDUCTIONS.setdefault(name, Reduction())
    record.name, record.source, record.dtype = name, source, dtype
    record.also_takes, record.traits = also_takes, frozenset(traits.split())
    record.has_moments, record.is_placed = "moments" in record.traits, "placed" in record.traits
    record.is_extreme = "highest" in record.traits or "lowest" in record.traits
    record.needs_q = "q" in record.traits
    return 0


define("sum", total, as_sum, "cm", "weights scale scan wraps")
define("prod", product, as_sum, "c", "scan wraps")
define("count", count, as_count, "cmM", "weights scan stateless")
define("mean", mean, as_mean, "cmM", "weights")
define("var", variance, as_mean, "", "weights moments")
define("std", deviation, as_mean, "", "weights moments")
define("min", least, as_values, "mM", "scan highest")
define("max", greatest, as_values, "mM", "scan lowest")
define("argmin", place_of_least, as_int64, "mM", "placed")
define("argmax", place_of_greatest, as_int64, "mM", "placed")
define("first", first, as_values, "mM", "placed")
define("last", last, as_values, "mM", "placed scan")
define("median", ranked, as_mean, "mM", "stateless")
define("quantile", ranked, as_mean, "mM", "q stateless")
define("logsumexp", log_sum, as_mean, "", "")


cdef Reduction reduction_for(object op, str trait, str argument):
    """The op must have the trait, unless that is None. `argument` is what asks for it."""
    cdef Reduction record = REDUCTIONS.get(op) if isinstance(op, str) else None
    if record is not None and (trait is None or trait in record.traits):
        return record
    if record is None and argument is not None:
        trait = argument = None
    names = [record.name for record in REDUCTIONS.values()
             if trait is None or trait in record.traits]
    if argument is None:
        raise ValueError(f"op must be one of {', '.join(names)}, not {op!r}")
    raise ValueError(f"{argument} needs op={' or '.join(map(repr, names))}, not {op!r}")
