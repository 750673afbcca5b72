# The sums of exponentials behind logsumexp and softmax. Each loop leaves the exponentials to a
# pass of their own, which vectorises.
from libc.math cimport INFINITY, NAN, fabs
from libc.string cimport memset

from cyops._loops.base.elementary cimport exp2_float, exp_double, log_double
from cyops._loops.base.fetching cimport Lookahead, fetch_ahead, look_ahead
from cyops._loops.base.lanes cimport SUM_LANES
from cyops._loops.base.numbers cimport real_t
from cyops._loops.base.support cimport as_float, float_bits, intp, prefetch, unaliased
from cyops._loops.base.table cimport apply_loop, row_at
from cyops._loops.segment.states cimport Exps, below, masked
from cyops._loops.segment.table cimport EXPS, IN_RUNS, Feed, Reading, segment_loops
from cyops._loops.segment.windows cimport add_runs, fill_run, run_peak


cdef inline bint is_kept(double value, const Feed* feed) noexcept nogil:
    value = masked(value, feed.rules.skipna)
    return value == value


cdef inline void raise_peaks(Feed feed, intp width) noexcept nogil:
    """Leaves each value less the peak before it."""
    cdef Lookahead records = look_ahead(feed.batch.target, feed.batch.target.step)
    cdef const double* values = <const double*>feed.batch.source.data
    cdef double* rises = feed.spare[0]
    cdef double* peaks
    cdef double value
    cdef intp i, j
    for i in range(feed.batch.count):
        prefetch(<const char*>(values + i * width) + feed.batch.lead)
        fetch_ahead(&records, i)
        peaks = <double*>row_at(feed.batch.target, i)
        for j in range(width):
            value = values[i * width + j]
            value = value if is_kept(value, &feed) else -INFINITY
            rises[i * width + j] = value - peaks[j] if value != peaks[j] else 0.0
            peaks[j] = value if value > peaks[j] else peaks[j]


cdef inline void add_terms(Feed feed, intp width) noexcept nogil:
    cdef double* totals
    cdef intp i, j
    for i in range(feed.batch.count):
        totals = <double*>(row_at(feed.batch.target, i) + feed.gap)
        for j in range(width):
            totals[j] = totals[j] * feed.spare[0][i * width + j] + feed.spare[1][i * width + j]


cdef inline void split_rises(unaliased rises, unaliased terms, intp count) noexcept nogil:
    """A new peak shrinks the sum so far and adds 1. Any other value adds its own term."""
    cdef double rise, power
    cdef intp i
    for i in range(count):
        rise = (<double*>rises)[i]
        power = exp_double(-fabs(rise))
        (<double*>rises)[i] = power if rise > 0 else 1.0
        (<double*>terms)[i] = 1.0 if rise > 0 else power


cdef inline void spread_exps(Feed feed, intp width) noexcept nogil:
    raise_peaks(feed, width)
    split_rises(<char*>feed.spare[0], <char*>feed.spare[1], feed.batch.count * width)
    add_terms(feed, width)


cdef inline double highest_number(const double* values, intp first, intp end) noexcept nogil:
    cdef double peak = -INFINITY
    for first in range(first, end):
        peak = values[first] if values[first] > peak else peak
    return peak


cdef void add_exps_in_runs(Feed feed) noexcept nogil:
    cdef Exps* records = <Exps*>feed.batch.target.data
    cdef Exps* record
    cdef const double* values = <const double*>feed.batch.source.data
    cdef double* terms = feed.spare[0]
    cdef double[SUM_LANES] spare
    cdef double peak, term
    cdef intp i, k, first = 0, count = feed.batch.count
    memset(spare, 0, sizeof(spare))
    for k in range(feed.runs):
        record = records + feed.batch.target.picks[k]
        peak = run_peak(values, first, feed.ends[k], count, &spare[0], False)
        if peak != peak:
            peak = highest_number(values, first, feed.ends[k])
        if record.total != 0:
            peak = max(peak, record.peak)
            record.total *= exp_double(below(record.peak, peak))
        record.peak = peak
        fill_run(terms, first, feed.ends[k], count, peak)
        first = feed.ends[k]
    for i in range(count):
        term = exp_double(below(values[i], terms[i]))
        terms[i] = term if is_kept(values[i], &feed) else 0.0
    add_runs(&records.total, 2, <const double*>terms, feed)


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
        kept = exp2_float(lost * <float>1.44269504) * as_float(float_bits(shifted) << 23)
        return 0 if gap < <float>-87.5 else kept


cdef inline void share_whole_runs(const real_t* values, Feed feed) noexcept nogil:
    cdef real_t* terms = <real_t*>feed.spare[0]
    cdef real_t* norms = <real_t*>feed.spare[1]
    cdef Exps* records = <Exps*>feed.batch.target.data
    cdef real_t[SUM_LANES] spare
    cdef real_t share
    cdef intp i, k, first = 0, count = feed.batch.count
    memset(spare, 0, sizeof(spare))
    for k in range(feed.runs):
        prefetch(<const char*>(values + first) + feed.batch.lead)
        share = <real_t>run_peak(values, first, feed.ends[k], count, &spare[0], False)
        fill_run(norms, first, feed.ends[k], count, share)
        first = feed.ends[k]
    for i in range(count):
        terms[i] = exp_below(values[i], norms[i])
    add_runs(&records.total, 2, <const real_t*>terms, feed)
    first = 0
    for k in range(feed.runs):
        share = <real_t>(1 / records[feed.batch.target.picks[k]].total)
        fill_run(norms, first, feed.ends[k], count, share)
        first = feed.ends[k]
    for i in range(count):
        share = terms[i] * norms[i]
        terms[i] = 0 if values[i] == -INFINITY else share


cdef void share_runs(const Feed* feed) noexcept nogil:
    """The softmax of runs that are whole segments, in the first spare and in the values' type."""
    if feed.narrow:
        share_whole_runs(<const float*>feed.batch.source.data, feed[0])
    else:
        share_whole_runs(<const double*>feed.batch.source.data, feed[0])


cdef void add_exps(void* unused, void* also_unused, const Feed* feed) noexcept nogil:
    """One pass, with a peak that rises as it goes (Milakov and Gimelshein 2018)."""
    if feed.walk == IN_RUNS:
        add_exps_in_runs(feed[0])
    elif feed.batch.width == 1:
        spread_exps(feed[0], 1)
    else:
        spread_exps(feed[0], feed.batch.width)


cdef inline void log_cells(char* cells, intp count, intp step, intp gap) noexcept nogil:
    cdef double* total
    cdef intp j
    for j in range(count):
        total = <double*>(cells + j * step + gap)
        total[0] = log_double(total[0] if (<double*>(cells + j * step))[0] < INFINITY else NAN)


cdef void log_totals(const Reading* reading) noexcept nogil:
    """For `shares`, each total becomes its logarithm. A peak of +inf spoils its segment."""
    cdef intp i
    if reading.gap == 8:
        log_cells(reading.records, reading.count, sizeof(Exps), 8)
        return
    for i in range(reading.count):
        log_cells(reading.records + i * reading.step, reading.width, 8, reading.gap)


cdef inline void copy_norms(Feed feed, intp width) noexcept nogil:
    cdef Lookahead records = look_ahead(feed.batch.target, feed.batch.target.step)
    cdef const char* record
    cdef intp i, j
    for i in range(feed.batch.count):
        prefetch(feed.batch.source.data + 8 * i * width + feed.batch.lead)
        fetch_ahead(&records, i)
        record = row_at(feed.batch.target, i)
        for j in range(width):
            feed.spare[0][i * width + j] = (<const double*>record)[j]
            feed.spare[1][i * width + j] = (<const double*>(record + feed.gap))[j]


cdef void shares(const Feed* given, bint log) noexcept nogil:
    """The softmax of each value, or its logarithm, in the first spare."""
    cdef Feed feed = given[0]
    cdef const double* values = <const double*>feed.batch.source.data
    cdef double* out = feed.spare[0]
    cdef Exps record
    cdef double share
    cdef intp i, first = 0, count = feed.batch.count * feed.batch.width
    if feed.walk == IN_RUNS:
        for i in range(feed.runs):
            record = (<Exps*>feed.batch.target.data)[feed.batch.target.picks[i]]
            fill_run(out, first, feed.ends[i], count, record.peak)
            fill_run(feed.spare[1], first, feed.ends[i], count, record.total)
            first = feed.ends[i]
    elif feed.batch.width == 1:
        copy_norms(feed, 1)
    else:
        copy_norms(feed, feed.batch.width)
    # The peak and the log of the sum stay apart: added up, a huge peak would swallow the log.
    for i in range(count):
        share = (values[i] - out[i]) - feed.spare[1][i]
        out[i] = -INFINITY if values[i] == -INFINITY else share
    for i in range(0 if log else count):
        out[i] = exp_double(out[i])


cdef void install_exponentials() noexcept:
    segment_loops.states[<int>EXPS].update = <apply_loop>add_exps
    segment_loops.log_totals = log_totals
    segment_loops.shares = shares
    segment_loops.share_runs = share_runs
