"""The four laws of the candidate samplers: draws with repeats, and the weights of ids."""


cdef inline double draw_cost(const Source* source) noexcept nogil:
    """Nanoseconds for one id: a step for each level of a tree, or else one word and a lookup.

    It also picks the method for unique ids, so a change alters their draws for a seed.
    """
    if source.form == LEARNED:
        return 3.0 * source.depth
    return 5 if source.form == FIXED and source.depth > 19 else 1.5  # that table outgrows 4 MB


cdef str OVERFLOW = "weights would add up to more than float64 holds; scale them down"
# Pickles hold these names.
cdef dict FORMS = {
    "uniform": UNIFORM, "log-uniform": LOG_UNIFORM, "fixed": FIXED, "learned": LEARNED,
    "priority": LEARNED}


cdef inline bint has_weights(Form form) noexcept nogil:
    return form == FIXED or form == LEARNED


cdef inline int64_t refine(int64_t id, intp size, uint64_t word) noexcept nogil:
    """Redraw the low bits of a large log-uniform id, which a float64 exp cannot resolve."""
    cdef int shift = max(bit_length(id + 1) - COARSE_BITS, 0)
    cdef int64_t first = ((id + 1) >> shift << shift) - 1
    return first + multiply_high(word, min(<int64_t>1 << shift, size - first))


cdef void propose(
    const Source* source, Stream stream, int64_t* ids, intp count, Worker* worker
) noexcept nogil:
    """Up to BLOCK independent draws."""
    cdef uint64_t* words = <uint64_t*>scratch_for(worker, 2 * BLOCK * sizeof(uint64_t))
    cdef intp i, size = source.size
    cdef bint fine = not has_weights(source.form) and size >> COARSE_BITS
    if size == 1:
        memset(ids, 0, count * sizeof(int64_t))
        return
    rng_loops().words(stream, words, count << fine)
    if source.form == FIXED:
        rng_loops().alias_draws(source.columns, source.depth, words, ids, count)
    elif source.form == LEARNED:
        candidate_loops().tree_draws(source.sums, source.depth, words, ids, count)
    elif source.form == UNIFORM:
        for i in range(count):
            ids[i] = (below(size, words[i], words[count + i]) if fine
                      else multiply_high(words[i], size))
    else:
        candidate_loops().log_uniform_draws(source.total, size, words, ids, count)
        for i in range(count if fine else 0):
            ids[i] = refine(ids[i], size, words[count + i])


cdef void weigh_ids(
    const Source* source, const int64_t* ids, double* out, intp count
) noexcept nogil:
    cdef Rows leaves = Rows(<char*>source.sums, <const intp*>ids, sizeof(double), 0)
    cdef double one = 1
    if source.form == LOG_UNIFORM:
        candidate_loops().log_uniform_weights(ids, out, count)
    elif source.form == UNIFORM:
        loops.fill(<char*>out, <char*>&one, sizeof(one), count)
    else:
        leaves.data += sizeof(double) << source.depth
        loops.collect[sizeof(double)](out, &leaves, count, 1, 0)


cdef double mass_of(const Source* source, intp node, int height) noexcept nogil:
    """The weight of the ids under a node that is `height` levels above them."""
    if source.sums:
        return source.sums[node]
    cdef intp first = (node << height) - (<intp>1 << source.depth)
    cdef double count = max(min(<intp>1 << height, source.size - first), 0)
    return count if source.form == UNIFORM else log1p_positive(count / (first + 1))


cdef void sum_nodes(Source* source, intp end) noexcept nogil:
    """All those before `end`, which starts a level."""
    cdef double* sums = source.sums
    cdef intp node
    for node in range(end - 1, 0, -1):
        sums[node] = sums[2 * node] + sums[2 * node + 1]
    source.total = source.sums[1]


cdef void mend_sums(Source* source, const int64_t* ids, intp count) noexcept nogil:
    """Above these leaves. Each sum is made anew from its two parts, so no error can build up."""
    cdef intp i, node, leaves = <intp>1 << source.depth
    cdef double* sums = source.sums
    cdef int height = 0
    # A level at a time, so that the misses overlap. A step costs as much as three sums in a row.
    while leaves >> height + 1 > 3 * count:
        height += 1
        for i in range(count):
            node = leaves + ids[i] >> height
            sums[node] = sums[2 * node] + sums[2 * node + 1]
    sum_nodes(source, leaves >> height)


cdef void swap_weights(
    Source* source, const int64_t* ids, double* weights, intp count, bint backward
) noexcept nogil:
    cdef double* leaves = source.sums + (<intp>1 << source.depth)
    cdef intp k, i, gained = 0
    for k in range(count):
        i = count - 1 - k if backward else k
        prefetch_near(leaves + ids[min(i + 32, count - 1)])
        gained += (weights[i] > 0) - (leaves[ids[i]] > 0)
        leaves[ids[i]], weights[i] = weights[i], leaves[ids[i]]
    source.support += gained
    mend_sums(source, ids, count)


cdef struct Building:
    Source* source
    intp* queue


cdef void build(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Source* source = (<Building*>context).source
    sum_nodes(source, <intp>1 << source.depth)
    if source.columns:
        build_alias(source.sums + (<intp>1 << source.depth), source.size, source.depth,
                    source.columns, (<Building*>context).queue, worker)


cdef class Distribution:
    """A source with the arrays that it points into. It never changes while it has readers."""
    cdef Source source
    cdef cnp.ndarray sums, columns
    cdef intp readers


cdef Distribution new_distribution(Form form, intp size):
    cdef Distribution made = Distribution.__new__(Distribution)
    made.source = Source(form, size, bit_length(size - 1), size, 0, NULL, NULL)
    cdef intp nodes = <intp>2 << made.source.depth
    if not has_weights(form):
        made.source.total = mass_of(&made.source, 1, made.source.depth)
    else:
        made.sums = allocate(1, &nodes, FLOAT64, False, "range_max is {}", size)
        made.source.sums = <double*>made.sums.data
    return made


cdef Distribution from_weights(Form form, intp size, object weights):
    cdef Distribution made = new_distribution(form, size)
    cdef intp leaves = <intp>1 << made.source.depth
    cdef Building building = Building(&made.source, NULL)
    cdef cnp.ndarray queue
    made.sums[leaves:leaves + size] = weights
    made.sums[leaves + size:] = 0
    made.source.support = np.count_nonzero(made.sums[leaves:])
    if form == FIXED:
        made.columns, queue = new_scratch(8 * leaves, False), new_scratch(8 * leaves, False)
        made.source.columns, building.queue = <uint64_t*>made.columns.data, <intp*>queue.data
    run(build, &building, 1, 1, 8.0 * leaves)
    if made.source.total == INFINITY:
        raise ValueError(OVERFLOW)
    return made


cdef class Sampler:
    """Holds the current distribution. No lock is held across a call, so a fork finds none held."""
    cdef Distribution current
    cdef str form
    cdef readonly intp size

    def __init__(self, str form, intp size, weights=None):
        self.form, self.size = form, size
        self.current = (from_weights(FORMS[form], size, weights) if has_weights(FORMS[form])
                        else new_distribution(FORMS[form], size))

    cdef Distribution borrow(self):
        with cython.critical_section(self):
            self.current.readers += 1
            return self.current

    cdef void give_back(self, Distribution distribution) noexcept:
        with cython.critical_section(self):
            distribution.readers -= 1

    def describe(self):
        """The arguments that build this sampler again."""
        cdef Distribution held = self.borrow()
        try:
            if held.sums is None:
                return self.form, self.size
            weights = held.sums[held.sums.size // 2:][:self.size].copy()
            return self.form, self.size, weights
        finally:
            self.give_back(held)

    @property
    def total(self):
        with cython.critical_section(self):
            return self.current.source.total

    cdef Source* own_source(self) except NULL:
        """One that no reader has. The caller holds the critical section."""
        cdef Distribution copy, old = self.current
        if old.readers:
            copy = new_distribution(LEARNED, self.size)
            memcpy(copy.source.sums, old.source.sums, cnp.PyArray_NBYTES(old.sums))
            copy.source.support, copy.source.total = old.source.support, old.source.total
            self.current = copy
        return &self.current.source

    # Nothing in these lets go of the GIL, so to other threads a change is one step.

    cdef int add(self, cnp.ndarray ids, cnp.ndarray amounts) except -1:
        """Add contiguous float64 amounts to int64 ids, or to every id in turn if `ids` is None."""
        cdef const double* added = <double*>amounts.data
        cdef Source* source
        cdef double* weights
        cdef intp i
        cdef double total = lane_total(added, amounts.shape[0])
        with cython.critical_section(self):
            if not self.current.source.total + total < 1e308:
                raise ValueError(f"weights add up to {total}, so the counts would overflow")
            source = self.own_source()
            weights = source.sums + (<intp>1 << source.depth)
            for i in range(amounts.shape[0]):
                weights[i if ids is None else (<int64_t*>ids.data)[i]] += added[i]
            if ids is None:
                sum_nodes(source, <intp>1 << source.depth)
            else:
                mend_sums(source, <int64_t*>ids.data, ids.shape[0])
        return 0

    cdef int replace(self, cnp.ndarray ids, cnp.ndarray weights) except -1:
        """As `add`. The weights are swapped with the old ones, so that they can be put back."""
        cdef Source* source
        with cython.critical_section(self):
            source = self.own_source()
            swap_weights(source, <int64_t*>ids.data, <double*>weights.data, ids.shape[0], False)
            if source.total == INFINITY:
                swap_weights(source, <int64_t*>ids.data, <double*>weights.data, ids.shape[0], True)
                raise ValueError(OVERFLOW)
        return 0
