"""One record for each reduction: the state that it keeps, what it reads there, and its dtype."""

# What decides the states that a call's ops take.
cdef struct Needs:
    Aggregation* agg
    Kind kind  # of the values, once scaled
    bint scaled
    bint skipna
    bint uneven  # a segment's cells may differ in their counts, or no counts are at hand
    bint flat  # there is one column, and the work is more than a scatter's
    bint by_offsets
    bint takes_rows  # the offsets say where the first and the last row of each segment lie
    bint scanning
    bint alone  # one op on all the entries, by ids, so that nothing needs to be merged
    bint widened  # the op in hand is asked for a wider dtype than its own
    bint has_moments, has_extremes
    bint placed  # some op depends on positions
    bint has_argmin, has_argmax

# Where an output comes from, if not from an accumulator.
cdef enum:
    FROM_COUNTS = -1
    FROM_SORTING = -2
    FROM_TAKING = -3

ctypedef Output (*Source)(const Needs* needs, Kind wide) noexcept
ctypedef cnp.dtype (*Typing)(cnp.dtype values, const Needs* needs)


cdef intp keep(const Needs* needs, Accumulator acc) noexcept:
    """The number of the accumulator, which ops that need the same one share."""
    cdef intp k
    for k in range(needs.agg.count):
        if memcmp(&needs.agg.each[k], &acc, sizeof(Accumulator)) == 0:
            return k
    c_assert(needs.agg.count < MOST_ACCUMULATORS)
    needs.agg.each[needs.agg.count] = acc
    needs.agg.count += 1
    return needs.agg.count - 1


cdef Accumulator accumulator_of(
    const Needs* needs, StateKind state, Kind wide, bint narrow
) noexcept:
    """With `narrow`, its loops widen float32 themselves."""
    cdef Accumulator acc
    memset(&acc, 0, sizeof(Accumulator))
    acc.state, acc.cell, acc.loaded = state, wide, wide
    acc.rules.skipna, acc.rules.sign = -<uint64_t>needs.skipna, 1
    acc.product = product_kind(needs.kind, wide) if needs.scaled else Kind.OPAQUE
    if narrow and needs.kind in (Kind.F32, Kind.C64) and not needs.agg.weighted:
        acc.loaded = needs.kind
    return acc


cdef Accumulator scattered(const Needs* needs, Op op, Kind cell) noexcept:
    cdef Accumulator acc = accumulator_of(needs, StateKind.SCATTERED, cell, True)
    acc.op = op
    return acc


cdef inline Output read(
    const Needs* needs, Accumulator acc, Statistic statistic, Kind kind
) noexcept:
    return Output(keep(needs, acc), statistic, False, 0, kind, kind, NULL)


cdef inline Kind whole_kind(const Needs* needs) noexcept:
    return Kind.U64 if needs.kind == Kind.U64 else Kind.I64


cdef inline bint is_whole(const Needs* needs) noexcept:
    return not is_inexact(needs.kind)


cdef Accumulator average(const Needs* needs) noexcept:
    if needs.kind == Kind.TIME:
        return accumulator_of(needs, StateKind.TICKS, Kind.I64, False)
    if is_complex(needs.kind):
        return accumulator_of(needs, StateKind.COMPLEX_AVERAGE, Kind.C128, False)
    return accumulator_of(needs, StateKind.AVERAGE, Kind.F64, True)


cdef inline bint summarises(const Needs* needs) noexcept:
    return needs.has_moments and needs.has_extremes and not (needs.placed or is_whole(needs))


cdef Accumulator moments(const Needs* needs) noexcept:
    if summarises(needs):
        return accumulator_of(needs, StateKind.SUMMARY, Kind.F64, False)
    if not (is_integer(needs.kind) and size_of(needs.kind) == 8):
        return accumulator_of(needs, StateKind.MOMENTS, Kind.F64, False)
    cdef Accumulator acc = accumulator_of(needs, StateKind.WHOLE_MOMENTS, needs.kind, False)
    acc.rules.bias = 0 if is_signed(needs.kind) else <uint64_t>INT64_MIN
    return acc


cdef Accumulator best(const Needs* needs, Op op) noexcept:
    cdef Accumulator acc
    if not is_whole(needs):
        acc = accumulator_of(needs, StateKind.BEST, Kind.F64, True)
        acc.rules.sign = -1 if op == Op.MIN else 1
        acc.rules.placed = needs.placed
        return acc
    acc = accumulator_of(needs, StateKind.WHOLE_BEST, whole_kind(needs), False)
    acc.rules.flip, acc.rules.placed = ~<uint64_t>0 if op == Op.MIN else 0, needs.placed
    if needs.kind == Kind.U64:
        acc.rules.bias = <uint64_t>INT64_MIN
    elif needs.kind == Kind.TIME and op == Op.MAX:  # NaT wraps around, and wins as NaN does
        acc.rules.bias = ~<uint64_t>0
    return acc


cdef Output total(const Needs* needs, Kind wide) noexcept:
    if needs.kind == Kind.TIME or needs.skipna or needs.agg.weighted or (
            is_complex(wide) and needs.scanning):
        return read(needs, average(needs), Statistic.VALUE, wide)
    if is_complex(wide) or not (needs.flat or needs.scanning):
        return read(needs, scattered(needs, Op.ADD, wide), Statistic.VALUE, wide)
    cdef StateKind state = StateKind.SUM if wide == Kind.F64 else StateKind.WHOLE_SUM
    return read(needs, accumulator_of(needs, state, wide, True), Statistic.VALUE, wide)


cdef Output product(const Needs* needs, Kind wide) noexcept:
    cdef StateKind state = (
        StateKind.COMPLEX_PRODUCT if is_complex(wide) else
        StateKind.PRODUCT if is_inexact(wide) else StateKind.WHOLE_PRODUCT)
    return read(needs, accumulator_of(needs, state, wide, False), Statistic.VALUE, wide)


cdef Output count(const Needs* needs, Kind wide) noexcept:
    if not (needs.uneven or needs.has_moments):
        return Output(FROM_COUNTS, Statistic.COUNT, False, 0, Kind.I64, Kind.I64, NULL)
    cdef Accumulator acc = moments(needs) if needs.has_moments else average(needs)
    if needs.agg.weighted:
        return read(needs, acc, Statistic.WEIGHT, Kind.F64)
    return read(needs, acc, Statistic.COUNT, Kind.I64)


cdef Output mean(const Needs* needs, Kind wide) noexcept:
    if needs.kind == Kind.TIME:
        return read(needs, average(needs), Statistic.MEAN, Kind.I64)
    wide = Kind.C128 if is_complex(wide) else Kind.F64
    if needs.has_moments:
        return read(needs, moments(needs), Statistic.MEAN, wide)
    if needs.uneven or needs.agg.width == 1 and not needs.by_offsets:
        return read(needs, average(needs), Statistic.MEAN, wide)
    cdef Output output = total(needs, wide)
    output.divided = True
    return output


cdef Output variance(const Needs* needs, Kind wide) noexcept:
    return read(needs, moments(needs), Statistic.VARIANCE, Kind.F64)


cdef Output deviation(const Needs* needs, Kind wide) noexcept:
    return read(needs, moments(needs), Statistic.DEVIATION, Kind.F64)


cdef Output extreme(const Needs* needs, Op op) noexcept:
    cdef Kind cell = Kind.F32 if is_half(needs.kind) else needs.kind
    if summarises(needs):
        return read(needs, moments(needs), Statistic.LOWEST if op == Op.MIN else Statistic.HIGHEST,
                    Kind.F64)
    cdef bint kept_anyway = needs.by_offsets and (
        needs.has_argmin if op == Op.MIN else needs.has_argmax)
    if not (needs.flat or needs.skipna or needs.kind == Kind.TIME or needs.scanning or kept_anyway):
        return read(needs, scattered(needs, op, cell), Statistic.VALUE, cell)
    cdef Accumulator acc = best(needs, op)
    cdef Output output = read(needs, acc, Statistic.VALUE, acc.cell)
    cdef uint64_t highest = 1 if needs.kind == Kind.BOOL else (
        ~<uint64_t>0 >> (64 - 8 * size_of(needs.kind) + is_signed(needs.kind)))
    if needs.kind == Kind.TIME:
        output.empty = NAT
    elif not is_whole(needs):
        output.empty = double_bits(
            NAN if needs.skipna else INFINITY if op == Op.MIN else -INFINITY)
    else:
        output.empty = highest if op == Op.MIN else ~highest if is_signed(needs.kind) else 0
    return output


cdef Output least(const Needs* needs, Kind wide) noexcept:
    return extreme(needs, Op.MIN)


cdef Output greatest(const Needs* needs, Kind wide) noexcept:
    return extreme(needs, Op.MAX)


cdef Output place_of_least(const Needs* needs, Kind wide) noexcept:
    return read(needs, best(needs, Op.MIN), Statistic.POSITION, Kind.I64)


cdef Output place_of_greatest(const Needs* needs, Kind wide) noexcept:
    return read(needs, best(needs, Op.MAX), Statistic.POSITION, Kind.I64)


cdef Output edge(const Needs* needs, bint last) noexcept:
    if needs.takes_rows:
        return Output(FROM_TAKING, Statistic.VALUE, False, 0, Kind.I64, Kind.I64, NULL)
    cdef Accumulator acc = (
        accumulator_of(needs, StateKind.WHOLE_EDGE, whole_kind(needs), False) if is_whole(needs)
        else accumulator_of(needs, StateKind.EDGE, Kind.F64, False))
    acc.rules.last = last
    cdef Output output = read(needs, acc, Statistic.VALUE, acc.cell)
    if needs.kind == Kind.TIME:
        output.empty = NAT
    elif not is_whole(needs):
        output.empty = double_bits(NAN)
    return output


cdef Output first(const Needs* needs, Kind wide) noexcept:
    return edge(needs, False)


cdef Output last(const Needs* needs, Kind wide) noexcept:
    if needs.alone and not needs.skipna and needs.kind != Kind.TIME:
        return read(needs, scattered(needs, Op.ASSIGN, needs.kind), Statistic.VALUE, needs.kind)
    return edge(needs, True)


cdef Output log_sum(const Needs* needs, Kind wide) noexcept:
    return read(needs, accumulator_of(needs, StateKind.EXPS, Kind.F64, not needs.widened),
                Statistic.VALUE, Kind.F64)


cdef Output ranked(const Needs* needs, Kind wide) noexcept:
    return Output(FROM_SORTING, Statistic.VALUE, False, 0, Kind.F64, Kind.F64, NULL)


cdef cnp.dtype as_mean(cnp.dtype dtype, const Needs* needs):
    return dtype if is_inexact(needs.kind) or needs.kind == Kind.TIME else FLOAT64


cdef cnp.dtype as_sum(cnp.dtype dtype, const Needs* needs):
    if needs.agg.weighted or is_inexact(needs.kind) or needs.kind == Kind.TIME:
        return as_mean(dtype, needs)
    return dtype_of(widest(needs.kind))


cdef cnp.dtype as_count(cnp.dtype dtype, const Needs* needs):
    return FLOAT64 if needs.agg.weighted else INT64


cdef cnp.dtype as_values(cnp.dtype dtype, const Needs* needs):
    return dtype


cdef cnp.dtype as_int64(cnp.dtype dtype, const Needs* needs):
    return INT64


@cython.final
@cython.internal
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
    cdef str name
    cdef Source source
    cdef Typing dtype
    cdef str also_takes  # NumPy's letters for the kinds of values beyond the real ones
    cdef frozenset traits
    cdef bint has_moments, is_extreme, is_placed, needs_q  # from its traits

    cdef bint takes(self, cnp.dtype dtype) except -1:
        return dtype.kind not in b"cmM" or chr(dtype.kind) in self.also_takes

    cdef int require_takes(self, Segments segments) except -1:
        if not self.takes(segments.dtype):
            raise TypeError(
                f"{segments.name} has dtype {segments.dtype}, which op {self.name!r} does not take")
        if segments.weighted and segments.kind == Kind.TIME:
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
