# What a call asks of its rows, and what can be wrong with one.

cdef enum:
    FEW_DRAWS = 32  # that share a stream in a search

cdef struct Setting:
    const double* values  # NULL where the scalar serves every row
    double scalar

cdef enum Method:
    TILES
    SEARCH
    ALIAS
    DISTINCT
    SYSTEMATIC
    STRATIFIED
    LIKELIEST
    INDEPENDENT  # as a request: any of the first four

cdef enum Flaw:
    BAD_VALUE
    NO_WEIGHT
    TOO_FEW

cdef struct Fault:
    intp row
    Flaw flaw
    intp left  # classes, for TOO_FEW

cdef struct DrawPlan:
    Method method
    bint bounds_serve  # it can work from bounds on the sums of the blocks
    double row_cost

cdef struct Draws:
    Operand values
    Mask mask
    Method request
    bint logits
    intp rows
    intp classes
    intp count  # for each row
    bint replace
    Setting temperature, top_k, top_p, min_p
    bint filtered
    Stream key
    const Stream* row_keys
    char* out
    Kind out_kind
    double* logprobs
    double* log_totals

    DrawPlan plan
    intp tasks
    int row_threads
    char* workspace
    intp workspace_step, sieve_offset, method_offset
    Fault faults[MAX_THREADS]


cdef inline void begin_draws(Draws* job) noexcept:
    """With no mask, filter or output but the classes."""
    job.mask.flags.data, job.mask.packed = NULL, False
    job.request, job.filtered, job.row_keys = INDEPENDENT, False, NULL
    job.logprobs = job.log_totals = NULL
    job.temperature, job.top_k = Setting(NULL, 1), Setting(NULL, INFINITY)
    job.top_p, job.min_p = Setting(NULL, 1), Setting(NULL, 0)


cdef inline double setting_of(const Setting* setting, intp row) noexcept nogil:
    return setting.values[row] if setting.values else setting.scalar


cdef inline void note_fault(
    Draws* job, Worker* worker, intp row, Flaw flaw, intp left
) noexcept nogil:
    if row < job.faults[worker.thread].row:
        job.faults[worker.thread] = Fault(row, flaw, left)
