"""The methods of a candidate sampler: `draw`, `probability`, and `sample` with its counts."""

# The expected count of an id with weight w: scale * w with repeats, else 1 - exp(-w * time).
cdef struct Expectation:
    const Source* source
    Decoder decoder
    char* out
    bint wide  # then it is only w / divisor, as float64
    double divisor
    double scale
    double unit  # a power of two by which weights are multiplied, so that no time overflows
    bint arrivals
    double last_time  # when the last id of the sample arrived
    double next_time  # when one more would have
    IdSet sample
    intp tasks

cdef struct Sampling:
    Drawing drawing
    Expectation expectation
    double* weights
    double* from_here_on  # the weight of each id of the sample, and of those after it
    float* counts


cdef int require_enough(const Source* source, intp count, str name, object value) except -1:
    if count > source.support:
        raise ValueError(
            f"{name} asks for {value} unique ids, but only {source.support} have weight")
    return 0


cdef cnp.ndarray read_exclude(object exclude, tuple rows_shape):
    """With the rows' shape, and a last axis for the ids of each row."""
    cdef cnp.ndarray ids = as_index_array(exclude, "exclude", True)
    cdef int rank = <int>len(rows_shape)
    given = shape_of(ids)
    if ids.ndim == 0 or ids.ndim == rank:
        ids = ids.reshape((given or (1,) * rank) + (1,))
    leading, each = shape_of(ids)[:ids.ndim - 1], ids.shape[ids.ndim - 1]
    if each > 2 and array_kind(ids) == Kind.BOOL:
        raise TypeError(
            f"exclude has {each} bools for a row, but must hold ids; for a mask pass "
            "np.nonzero(mask)[0]")
    if leading == rows_shape:
        return ids
    if len(leading) != rank or not all([a in (1, b) for a, b in zip(leading, rows_shape)]):
        raise ValueError(
            f"exclude has shape {given}, but must be a scalar, or broadcast at full rank to "
            f"{rows_shape} or to that and one more axis")
    return np.broadcast_to(ids, rows_shape + (each,))


cdef tuple read_histories(Drawing* job, exclude, offsets, rows, tuple rows_shape):
    """As `attach_histories`."""
    if offsets is None or exclude is None:
        raise TypeError("rows needs offsets" if offsets is None else "offsets needs exclude")
    cdef cnp.ndarray ids = as_index_array(exclude, "exclude", False), bounds = read_offsets(offsets)
    cdef cnp.ndarray chosen = None if rows is None else as_index_array(rows, "rows", False)
    if ids.ndim != 1:
        raise ValueError(f"exclude has shape {shape_of(ids)}, but with offsets must have one axis")
    if chosen is not None and shape_of(chosen) != rows_shape:
        raise ValueError(
            f"rows has shape {shape_of(chosen)}, but must have that of size[:-1], {rows_shape}")
    if chosen is None and math.prod(rows_shape) != bounds.shape[0] - 1:
        raise ValueError(
            f"offsets has {bounds.shape[0] - 1} segments, but size[:-1] is {rows_shape}; pass rows "
            "to choose among them")
    spans = choose_spans(&job.spans, bounds, chosen, ids.shape[0], None)
    return attach_histories(job, ids, bounds, chosen, spans)


cdef tuple attach_histories(Drawing* job, cnp.ndarray ids, cnp.ndarray offsets, rows, spans):
    """Any order in which the rows are drawn, and what the caller must keep alive."""
    order = None
    if rows is not None and is_reread(job.spans.total, job.spans.count, len(ids)):
        order = group_rows(rows, len(offsets))
        spans = choose_spans(&job.spans, offsets, rows.take(order), ids.shape[0], None)
    attach_flat(&job.exclude, ids)
    job.excluded, job.grouped = job.spans.longest, order is not None
    return order, (ids, spans)


cdef tuple attach_exclude(Drawing* job, cnp.ndarray excluded):
    """As `attach_histories`, for ids that have the rows' shape and one more axis."""
    cdef cnp.ndarray stored = unbroadcast(excluded)
    job.excluded = excluded.shape[excluded.ndim - 1]
    if not is_reread(excluded.size, excluded.size // max(job.excluded, 1), stored.size):
        attach_flat(&job.exclude, excluded)
        return None, excluded
    offsets = np.arange(0, stored.size + 1, stored.shape[stored.ndim - 1])
    rows = np.broadcast_to(np.arange(len(offsets) - 1).reshape(shape_of(stored)[:stored.ndim - 1]),
                           shape_of(excluded)[:excluded.ndim - 1])
    spans = choose_spans(&job.spans, offsets, rows, stored.size, None)
    return attach_histories(job, stored.ravel(), offsets, rows, spans)


cdef int require_weight(const Source* source) except -1:
    if not source.support:
        raise ValueError("every weight is 0, so no id has a chance; set some first")
    return 0


def draw(Sampler sampler not None, size, bint unique, exclude, offsets, rows, seed, /):
    cdef Drawing job
    cdef intp[MAX_DIMS] shape
    lengths = () if size is None else (size,)
    if size is not None and type(size) is not int and np.ndim(size):
        lengths = tuple(size)
    cdef int d, ndim = <int>len(lengths)
    if ndim >= MAX_DIMS:
        raise ValueError(f"size has {ndim} axes, but NumPy allows {MAX_DIMS - 1}")
    for d in range(ndim):
        shape[d] = as_size(lengths[d], "size")
    rows_shape = tuple([shape[d] for d in range(ndim - 1)])
    job.unique, job.count, job.excluded = unique, shape[ndim - 1] if ndim else 1, 0
    job.spans.items, job.grouped, order = NULL, False, None
    if offsets is not None or rows is not None:
        order, _kept = read_histories(&job, exclude, offsets, rows, rows_shape)
    elif exclude is not None:
        order, _kept = attach_exclude(&job, read_exclude(exclude, rows_shape))
    job.key = key_of(seed)
    cdef cnp.ndarray out
    cdef Distribution held = sampler.borrow()
    try:
        job.source = &held.source
        if unique:
            require_enough(job.source, job.count, "size", lengths[ndim - 1] if ndim else 1)
        out = allocate(ndim, shape, INT64, False, "size is {}", size)
        if cnp.PyArray_SIZE(out):
            require_weight(job.source)
            job.out, job.rows = <int64_t*>out.data, cnp.PyArray_SIZE(out) // job.count
            fill_draws(&job, rows_shape, order)
    finally:
        sampler.give_back(held)
    if order is not None:
        ungroup_rows(out, order)
    return out if ndim else out[()]


cdef void expect_block(
    const Expectation* job, const int64_t* ids, intp start, intp n
) noexcept nogil:
    cdef double[BLOCK] weights
    cdef double[2] times
    cdef float* out = <float*>job.out + start
    cdef intp i
    if job.wide:
        weigh_ids(job.source, ids, <double*>job.out + start, n)
        candidate_loops().divide(
            <double*>job.out + start, 0 if job.divisor == 1 else n, job.divisor)
        return
    weigh_ids(job.source, ids, weights, n)
    if job.arrivals:
        times = [job.last_time, job.next_time]
        for i in range(n):
            if weights[i] > 0:  # the time may be infinite
                weights[i] = weights[i] * job.unit * times[contains(&job.sample, ids[i])]
        candidate_loops().arrival_chances(weights, 1, out, n)
    else:
        candidate_loops().divide(weights, n, job.source.total)
        for i in range(n):
            out[i] = <float>(weights[i] * job.scale)


cdef void expect_part(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Expectation* job = <Expectation*>context
    cdef intp* ids = <intp*>scratch_for(worker, 2 * BLOCK * sizeof(intp))
    cdef intp* spare = ids + <intp>BLOCK
    cdef intp start = cut(job.decoder.count, task, job.tasks)
    cdef intp n, end = cut(job.decoder.count, task + 1, job.tasks)
    while start < end and not stopped(worker, BLOCK):
        n = min(<intp>BLOCK, end - start)
        if decode(&job.decoder, 0, start, n, ids, spare) == SOME_BAD:
            abandon(worker)
            return
        expect_block(job, <int64_t*>ids, start, n)
        start += n


cdef cnp.ndarray expected_counts(Expectation* job, Indices ids):
    cdef cnp.ndarray array = ids.arrays[0]
    cdef cnp.ndarray out = allocate(
        array.ndim, <intp*>array.shape, FLOAT64 if job.wide else FLOAT32, False,
        "the ids have shape {}", shape_of(array))
    prepare_flat(&job.decoder, ids, &job.source.size)
    job.out, job.tasks = out.data, threads_for(3.0 * job.decoder.count)
    if run(expect_part, job, job.tasks, <int>job.tasks, 3.0 * job.decoder.count):
        ids.explain_failure(&job.source.size)
    return out


def weigh(Sampler sampler not None, ids, bint as_chances, /):
    cdef Expectation job
    cdef Indices checked = new_indices("ids", ids, False, True, Mode.RAISE, None)
    cdef intp count = cnp.PyArray_SIZE(<cnp.ndarray>checked.arrays[0])
    cdef cnp.ndarray leaves
    cdef Source tabled
    cdef Distribution held = sampler.borrow()
    job.source, job.wide, job.arrivals = &held.source, True, False
    job.divisor = job.source.total if as_chances else 1
    try:
        if as_chances:
            require_weight(job.source)
        if job.source.form == LOG_UNIFORM and count > 4 * sampler.size + BLOCK:
            # Each logarithm is taken once. The leaves of a tree of no depth start at 1.
            leaves = np.arange(-1, sampler.size)
            leaves[0] = 0
            leaves = weigh(sampler, leaves, as_chances)
            tabled = Source(FIXED, sampler.size, 0, 0, 0, <double*>leaves.data, NULL)
            job.source, job.divisor = &tabled, 1
        return expected_counts(&job, checked)[()]
    finally:
        sampler.give_back(held)


cdef void time_arrivals(Sampling* job, Selector* selector, Worker* worker) noexcept nogil:
    """Given the order of the draws, each waits an exponential time at the rate of what is left."""
    cdef const Source* source = selector.source
    cdef uint64_t[BLOCK] words
    cdef double time = 0, later = 0
    cdef intp i, n, end = job.drawing.count
    cdef int exponent
    frexp(source.total, &exponent)
    cdef double unit = ldexp(1, min(max(900 - exponent, 0), 1000)), total = source.total * unit
    job.expectation.unit = unit
    weigh_ids(source, job.drawing.out, job.weights, end)
    for i in range(end - 1, -1, -1):
        job.weights[i] *= unit
        later += job.weights[i]
        job.from_here_on[i] = later
    cdef double left = total - later
    if end == source.support:
        left = 0
    elif left < 1e-4 * total:  # the subtraction has cancelled too many digits
        left = mass_left(selector, end, worker) * unit
    rng_loops().words(next_stream(selector), words, 1)
    job.expectation.next_time = candidate_loops().arrival_time(
        words, 0, &left, 1) if left else INFINITY
    while end and not stopped(worker, BLOCK):
        n = min(<intp>BLOCK, end)
        end -= n
        rng_loops().words(next_stream(selector), words, n)
        time += candidate_loops().arrival_time(words, left, job.from_here_on + end, n)
    job.expectation.last_time = time
    job.expectation.next_time += time
    candidate_loops().arrival_chances(
        job.weights, job.expectation.next_time, job.counts, job.drawing.count)


cdef void sample_uniquely(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Sampling* job = <Sampling*>context
    cdef Drawing* drawing = &job.drawing
    cdef Selector selector
    open_selector(
        &selector, drawing.source, True, drawing.sets, substream(drawing.key, 0), drawing.count)
    begin_row(&selector)
    select(&selector, drawing.out, drawing.count, 0, worker)
    if not stopped(worker, 0):
        time_arrivals(job, &selector, worker)
    close_selector(&selector)


cdef tuple sample_from(const Source* source, Indices labels, wanted, bint unique, Stream key):
    cdef Sampling job
    cdef intp count = as_size(wanted, "num_sampled")
    cdef cnp.ndarray counts, weights
    require_weight(source)
    if unique:
        require_enough(source, count, "num_sampled", wanted)
    cdef cnp.ndarray ids = allocate(1, &count, INT64, False, "num_sampled is {}", wanted)
    job.drawing.source = job.expectation.source = source
    job.drawing.key, job.drawing.out, job.drawing.unique = key, <int64_t*>ids.data, unique
    job.drawing.rows, job.drawing.count, job.drawing.excluded = 1, count, 0
    job.drawing.spans.items, job.drawing.grouped = NULL, False
    job.expectation.wide, job.expectation.scale = False, count
    job.expectation.arrivals = unique and source.form != UNIFORM
    if job.expectation.arrivals:
        counts = allocate(1, &count, FLOAT32, False, "num_sampled is {}", wanted)
        weights = new_scratch(16 * count, False)
        _words = make_sets(&job.drawing, 1, cnp.PyArray_SIZE(labels.arrays[0]))
        job.counts, job.weights = <float*>counts.data, <double*>weights.data
        job.from_here_on = job.weights + count
        job.expectation.sample = job.drawing.sets
        if tuning.printing:
            report("candidates", "selection, with times of arrival")
        if run(sample_uniquely, &job, 1, 1, 10 * draw_cost(source) * count):
            raise MemoryError("no memory is left for the ids that remain")
    else:
        if count:
            fill_draws(&job.drawing, (), None)
        counts = expected_counts(
            &job.expectation, new_indices("ids", ids, False, True, Mode.RAISE, None))
    return ids, expected_counts(&job.expectation, labels), counts


def sample(Sampler sampler not None, true_classes, num_sampled, bint unique, seed, /):
    cdef Indices labels = new_indices("true_classes", true_classes, False, True, Mode.RAISE, None)
    cdef Stream key = key_of(seed)
    cdef Distribution held = sampler.borrow()
    try:
        return sample_from(&held.source, labels, num_sampled, unique, key)
    finally:
        sampler.give_back(held)
