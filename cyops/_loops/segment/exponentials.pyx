# The sums of exponentials behind logsumexp and softmax. Each loop leaves the exponentials to a
# pass of their own, which vectorises.
from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint64_t

from cyops._loops.base.elementary cimport exp2_float, exp2_fraction, exp_double
from cyops._loops.base.fetching cimport Lookahead, fetch_ahead, look_ahead
from cyops._loops.base.numbers cimport either, real_t
from cyops._loops.base.support cimport as_float, float_bits, intp, prefetch, unaliased, usually
from cyops._loops.base.table cimport F32, loops, row_at
from cyops._loops.segment.states cimport Exps, below, blend_real, mask_of, masked
from cyops._loops.segment.table cimport EXPS, IN_RUNS, Reading, Updates, segment_loops
from cyops._loops.segment.windows cimport fill_run, run_peak

cdef enum:
    CLOSED = 256  # totals at a time


cdef inline real_t exp_below(real_t value, real_t peak) noexcept nogil:
    """exp(value - peak). In float32 it makes up for the rounding of the difference."""
    cdef float gap, kept, lost, shifted, whole
    if real_t is double:
        return exp_double(value - peak)
    else:
        gap = value - peak
        kept = gap - value
        lost = (value - (gap - kept)) - (peak + kept)  # Knuth's two-sum
        shifted = gap * <float>1.44269504 + <float>12583039.0  # as in exp2_float
        whole = shifted - <float>12583039.0
        lost += (gap - whole * <float>0.693359375) + whole * <float>2.12194440e-4
        kept = exp2_fraction(lost * <float>1.44269504) * as_float(float_bits(shifted) << 23)
        return 0 if gap < <float>-87.5 else kept


cdef inline real_t slack_of(const real_t* values) noexcept nogil:
    """How far a value may pass the peak without raising it.

    A float32 factor is inexact, and many small rises would add up their errors.
    """
    return 1 if real_t is float else 0


cdef inline double rounds_to_slack(const real_t* values) noexcept nogil:
    """The largest float64 whose rounding to the values' type does not pass the slack."""
    return 1 + 2.0 ** -24 if real_t is float else 0


cdef inline Updates as_column(Updates updates) noexcept nogil:
    """With the spacing of its records as constants."""
    updates.batch.target.step, updates.gap = sizeof(Exps), 8
    return updates


cdef inline void fetch_streams(
    const real_t* values, const Updates* updates, intp i, intp width
) noexcept nogil:
    prefetch(<const char*>(values + i * width) + updates.batch.prefetch_distance)
    prefetch(updates.batch.upcoming + i * updates.batch.upcoming_step)


cdef inline void raise_row(
    const real_t* values, unaliased peaks, unaliased rises, intp width, uint64_t skipna
) noexcept nogil:
    """Every case, without a branch."""
    cdef double value, peak, gap
    cdef intp j
    for j in range(width):
        value, peak = values[j], (<double*>peaks)[j]
        gap = masked(value, skipna)
        value = blend_real(mask_of(gap == gap), value, -INFINITY)
        gap = masked(value - peak, mask_of(value != peak))
        (<real_t*>rises)[j] = <real_t>gap
        (<double*>peaks)[j] = blend_real(mask_of(gap > rounds_to_slack(values)), value, peak)


cdef inline void raise_peaks(
    const real_t* values, Updates updates, intp width, bint sparse
) noexcept nogil:
    """Leaves each value less the peak before it. A narrow row must not wait for its last store."""
    cdef Lookahead records = look_ahead(updates.batch.target, updates.batch.target.step)
    cdef real_t* rises = <real_t*>updates.spare[0]
    cdef real_t rise
    cdef double* peaks
    cdef double* places[2]  # for a value that is no new peak, and for one that is
    cdef double dropped
    cdef intp i, j
    places[0] = &dropped
    for i in range(updates.batch.count):
        if width > 1 or i % 8 == 0:
            fetch_streams(values, &updates, i, width)
        fetch_ahead(&records, i)
        peaks = <double*>row_at(updates.batch.target, i)
        if width >= 8:
            raise_row(values + i * width, <char*>peaks, <char*>(rises + i * width), width,
                      updates.rules.skipna)
        for j in range(width if width < 8 else 0):
            rise = rises[i * width + j] = <real_t>(values[i * width + j] - peaks[j])
            if not usually(rise == rise if sparse else rise <= slack_of(values)):
                raise_row(values + i * width + j, <char*>(peaks + j),
                          <char*>(rises + i * width + j), 1, updates.rules.skipna)
            elif sparse:
                places[1] = peaks + j
                places[rise > slack_of(values)][0] = values[i * width + j]


cdef inline void add_terms(const real_t* terms, Updates updates, intp width) noexcept nogil:
    cdef const real_t* factors = <const real_t*>updates.spare[0]
    cdef double* totals
    cdef intp i, j
    for i in range(updates.batch.count):
        totals = <double*>(row_at(updates.batch.target, i) + updates.gap)
        for j in range(width):
            totals[j] = totals[j] * factors[i * width + j] + terms[i * width + j]


cdef inline void split_rises(
    const real_t* types, unaliased rises, unaliased terms, intp count
) noexcept nogil:
    """A new peak shrinks the sum so far and adds 1. Any other value adds its own term."""
    cdef real_t rise, power
    cdef intp i
    for i in range(count):
        rise = (<real_t*>rises)[i]
        power = -rise if rise > slack_of(types) else rise
        power = exp2_float(power * <float>1.44269504) if real_t is float else exp_double(power)
        (<real_t*>rises)[i] = power if rise > slack_of(types) else 1
        (<real_t*>terms)[i] = 1 if rise > slack_of(types) else power


cdef inline bint rise_often(const real_t* values, const Updates* updates) noexcept nogil:
    """In one column, by a few entries. A branch would then be mispredicted."""
    cdef intp i, rises = 0
    for i in range(min(updates.batch.count, 32)):
        rises += values[i] - (<double*>row_at(updates.batch.target, i))[0] > slack_of(values)
    return rises > 4


cdef inline void spread_exps(const real_t* values, Updates updates, intp width) noexcept nogil:
    if width == 1 and rise_often(values, &updates):
        raise_peaks(values, updates, width, True)
    else:
        raise_peaks(values, updates, width, False)
    split_rises(
        values, <char*>updates.spare[0], <char*>updates.spare[1], updates.batch.count * width)
    add_terms(<const real_t*>updates.spare[1], updates, width)


cdef inline double highest_number(const real_t* values, intp first, intp end) noexcept nogil:
    cdef double peak = -INFINITY
    for first in range(first, end):
        peak = values[first] if values[first] > peak else peak
    return peak


cdef inline void add_exps_in_runs(const real_t* values, Updates updates) noexcept nogil:
    cdef Exps* records = <Exps*>updates.batch.target.data
    cdef Exps* record
    cdef real_t* terms = <real_t*>updates.spare[0]
    cdef real_t term
    cdef double peak
    cdef intp i, k, first = 0, count = updates.batch.count
    for k in range(updates.runs):
        record = records + updates.batch.target.picks[k]
        peak = run_peak(values, first, updates.ends[k], count, False, False)
        if peak != peak:
            peak = highest_number(values, first, updates.ends[k])
        if record.total != 0:
            peak = max(peak, record.peak)
            record.total *= exp_double(below(record.peak, peak))
        record.peak, term = peak, <real_t>peak
        fill_run(terms, first, updates.ends[k], count, term)
        first = updates.ends[k]
    for i in range(count):
        term = exp_below(values[i], terms[i])
        terms[i] = 1 if values[i] == terms[i] else term  # equal infinities too
    for i in range(count if updates.rules.skipna else 0):
        terms[i] = terms[i] if values[i] == values[i] else 0
    segment_loops().add_runs[real_t is double](&records.total, 2, terms, &updates)


cdef inline void softmax_whole_runs(const real_t* values, Updates updates) noexcept nogil:
    cdef real_t* terms = <real_t*>updates.spare[0]
    cdef real_t* norms = <real_t*>updates.spare[1]
    cdef Exps* records = <Exps*>updates.batch.target.data
    cdef real_t result
    cdef intp i, k, first = 0, count = updates.batch.count
    for k in range(updates.runs):
        prefetch(<const char*>(values + first) + updates.batch.prefetch_distance)
        result = <real_t>run_peak(values, first, updates.ends[k], count, False, False)
        fill_run(norms, first, updates.ends[k], count, result)
        first = updates.ends[k]
    for i in range(count):
        terms[i] = exp_below(values[i], norms[i])
    segment_loops().add_runs[real_t is double](&records.total, 2, terms, &updates)
    first = 0
    for k in range(updates.runs):
        result = <real_t>(1 / records[updates.batch.target.picks[k]].total)
        fill_run(norms, first, updates.ends[k], count, result)
        first = updates.ends[k]
    for i in range(count):
        result = terms[i] * norms[i]
        terms[i] = 0 if values[i] == -INFINITY else result


cdef void softmax_runs(const Updates* updates) noexcept nogil:
    """The softmax of runs that are whole segments, in the first spare and in the values' type."""
    if updates.kind == F32:
        softmax_whole_runs(<const float*>updates.batch.source.data, updates[0])
    else:
        softmax_whole_runs(<const double*>updates.batch.source.data, updates[0])


cdef inline void add_exps_of(const real_t* values, const Updates* updates) noexcept nogil:
    if updates.pattern == IN_RUNS:
        add_exps_in_runs(values, updates[0])
    elif updates.gap == 8:
        spread_exps(values, as_column(updates[0]), 1)
    else:
        spread_exps(values, updates[0], updates.batch.width)


cdef void add_exps(void* unused, const Updates* updates) noexcept nogil:
    """One pass, with a peak that rises as it goes (Milakov and Gimelshein 2018)."""
    if updates.kind == F32:
        add_exps_of(<const float*>updates.batch.source.data, updates)
    else:
        add_exps_of(<const double*>updates.batch.source.data, updates)


cdef inline void close_cells(char* cells, intp count, intp step, intp gap, bint log) noexcept nogil:
    """The totals are packed in between, so that the logarithms vectorise."""
    cdef double[CLOSED] totals
    cdef intp j, n
    while count:
        n = min(count, <intp>CLOSED)
        for j in range(n):
            totals[j] = either((<double*>(cells + j * step))[0] < INFINITY,
                               (<double*>(cells + j * step + gap))[0], <double>NAN)
        if log:
            loops.log(totals, n)
        for j in range(0 if log else n):
            totals[j] = 1 / totals[j]
        for j in range(n):
            (<double*>(cells + j * step + gap))[0] = totals[j]
        cells, count = cells + n * step, count - n


cdef void close_totals(const Reading* reading, bint log) noexcept nogil:
    """For `softmax`, each total becomes its logarithm or its inverse. A peak of +inf spoils it."""
    cdef intp i
    if reading.gap == 8:
        close_cells(reading.records, reading.count, sizeof(Exps), 8, log)
        return
    for i in range(reading.count):
        close_cells(reading.records + i * reading.step, reading.width, 8, reading.gap, log)


cdef inline void copy_norms(const real_t* values, Updates updates, intp width) noexcept nogil:
    cdef Lookahead records = look_ahead(updates.batch.target, updates.batch.target.step)
    cdef const char* record
    cdef intp i, j
    for i in range(updates.batch.count):
        if width > 1 or i % 8 == 0:
            fetch_streams(values, &updates, i, width)
        fetch_ahead(&records, i)
        record = row_at(updates.batch.target, i)
        for j in range(width):
            (<real_t*>updates.spare[0])[i * width + j] = <real_t>(<const double*>record)[j]
            (<real_t*>updates.spare[1])[i * width + j] = <real_t>(
                <const double*>(record + updates.gap))[j]


cdef inline void softmax_of(const real_t* values, Updates updates, bint log) noexcept nogil:
    cdef real_t* out = <real_t*>updates.spare[0]
    cdef real_t* norms = <real_t*>updates.spare[1]
    cdef real_t peak, result
    cdef Exps record
    cdef intp i, first = 0, count = updates.batch.count * updates.batch.width
    if updates.pattern == IN_RUNS:
        for i in range(updates.runs):
            record = (<Exps*>updates.batch.target.data)[updates.batch.target.picks[i]]
            peak, result = <real_t>record.peak, <real_t>record.total
            fill_run(out, first, updates.ends[i], count, peak)
            fill_run(norms, first, updates.ends[i], count, result)
            first = updates.ends[i]
    elif updates.gap == 8:
        copy_norms(values, as_column(updates), 1)
    else:
        copy_norms(values, updates, updates.batch.width)
    # The peak and the log of the sum stay apart: added up, a huge peak would swallow the log.
    for i in range(count if log else 0):
        result = (values[i] - out[i]) - norms[i]
        out[i] = -INFINITY if values[i] == -INFINITY else result
    for i in range(0 if log else count):
        result = exp_below(values[i], out[i]) * norms[i]
        out[i] = 0 if values[i] == -INFINITY else result


cdef void softmax(const Updates* updates, bint log) noexcept nogil:
    """The softmax of each value, or its logarithm, in the first spare and in the values' type."""
    if updates.kind == F32:
        softmax_of(<const float*>updates.batch.source.data, updates[0], log)
    else:
        softmax_of(<const double*>updates.batch.source.data, updates[0], log)


cdef void install_exponentials() noexcept:
    segment_loops().states[<int>EXPS].update = add_exps
    segment_loops().close_totals = close_totals
    segment_loops().softmax = softmax
    segment_loops().softmax_runs = softmax_runs
