"""top_k, top_p and min_p. Each only raises the row's floor, which is found without a sort."""

cdef enum:
    BUCKETS = 2048  # 11 bits of an ordinal in each pass, with a histogram that stays in L1
    SHORTLIST = 2048  # so few are selected from in about the time of one more pass

# One thread's workspace for the search of a threshold.
cdef struct Sieve:
    intp count
    int64_t histogram[BUCKETS]
    Item shortlist[SHORTLIST]

# A search for the value at which the masses, added from the top down, reach a goal. The masses
# are integers, so their sums are exact and do not depend on how threads share the row.
cdef struct FloorSearch:
    const Row* row
    Sieve* sieves
    double scale  # from a weight to a mass; 0 gives every class a mass of 1
    double low, high
    int shift  # from a value's ordinal to its bucket


cdef double round_up(const Row* row, double value) noexcept nogil:
    """The least value that the row's own dtype holds and that is not below this one."""
    cdef float near = <float>value
    if row.kind == Kind.F64:
        return value
    return nextafterf(near, INFINITY) if near < value else near


cdef void sieve_part(void* context, intp part, Worker* worker) noexcept nogil:
    cdef FloorSearch* search = <FloorSearch*>context
    cdef const Row* row = search.row
    cdef Sieve* sieve = &search.sieves[part]
    cdef double[CLASS_BLOCK] buffer, values, weights
    cdef uint64_t bucket, lowest = double_ordinal(search.low)
    cdef bint may_overflow = row.classes > SHORTLIST
    cdef int64_t mass = 1
    cdef intp b, i, n, count = 0
    if may_overflow:
        memset(sieve.histogram, 0, sizeof(sieve.histogram))
    for b in range(cut(row.blocks, part, row.threads), cut(row.blocks, part + 1, row.threads)):
        if row.tops[b] < search.low or stopped(worker, CLASS_BLOCK):
            continue
        n = categorical_loops().sift[<int>row.kind](
            read_class_block(row, b, buffer), block_size(row, b), search.low, search.high, values)
        if search.scale:
            categorical_loops().weigh[<int>Kind.F64](values, n, &row.law, row.top, weights)
        for i in range(n):
            if search.scale:
                mass = <int64_t>(weights[i] * search.scale)
            if count + i < SHORTLIST:
                sieve.shortlist[count + i] = Item(values[i], b * CLASS_BLOCK + i, mass)
            if may_overflow:  # adding 0.0 puts both zeros in one bucket
                bucket = (<uint64_t>double_ordinal(values[i] + 0.0) - lowest) >> search.shift
                sieve.histogram[bucket % BUCKETS] += mass
        count += n
    sieve.count = count


cdef int64_t narrow(FloorSearch* search, int64_t goal) noexcept nogil:
    """Shrink the range to the bucket where the goal is reached. Returns what is left of it."""
    cdef int64_t mass, above = 0, passed = 0
    cdef uint64_t lowest = double_ordinal(search.low), chosen = 0
    cdef uint64_t span = <uint64_t>double_ordinal(search.high) - lowest
    cdef intp bucket, part
    for bucket in range(<intp>(span >> search.shift), -1, -1):
        mass = 0
        for part in range(search.row.threads):
            mass += search.sieves[part].histogram[bucket]
        if mass:
            chosen, above = bucket, passed
            passed += mass
            if passed >= goal:
                break
    chosen <<= search.shift
    search.low = double_of_ordinal(lowest + chosen)
    search.high = double_of_ordinal(lowest + min(chosen + ((1ULL << search.shift) - 1), span))
    return goal - above


cdef double find_floor(FloorSearch* search, int64_t goal, Worker* worker) noexcept nogil:
    cdef const Row* row = search.row
    cdef Sieve* first = search.sieves
    cdef intp part, count
    while True:
        search.low = round_up(row, search.low) + 0.0
        search.high = 0.0 - round_up(row, -search.high)
        if search.low >= search.high or stopped(worker, 0):
            return search.high
        search.shift = bit_length((<uint64_t>double_ordinal(search.high)
                                   - <uint64_t>double_ordinal(search.low)) // BUCKETS)
        spread(sieve_part, search, row.threads, row.threads, worker)
        if stopped(worker, 0):
            return search.high
        count = 0
        for part in range(row.threads):
            if part and count + search.sieves[part].count <= SHORTLIST:
                memcpy(first.shortlist + count, search.sieves[part].shortlist,
                       search.sieves[part].count * sizeof(Item))
            count += search.sieves[part].count
        if count <= SHORTLIST:
            return key_at_mass(first.shortlist, count, goal) if count else search.high
        goal = narrow(search, goal)


cdef double bound_for_top_k(const Row* row, intp k, Sieve* sieve, Worker* worker) noexcept nogil:
    """A value that at least k classes reach: the k-th of the maxima of interleaved groups."""
    cdef intp groups = max(2 << bit_length(k), 32)
    cdef intp i, n, start = 0, end = row.classes // row.threads
    cdef double[CLASS_BLOCK] buffer
    cdef double* maxima = <double*>scratch_for(worker, SHORTLIST * sizeof(double))
    cdef Batch batch
    if groups > SHORTLIST or 2 * groups > end:
        return -INFINITY
    for i in range(groups):
        maxima[i] = -INFINITY
    cdef intp width = min(groups, <intp>CLASS_BLOCK)
    while start + width <= end and not stopped(worker, CLASS_BLOCK):
        n = min(end - start, <intp>CLASS_BLOCK) // width * width
        batch = plain_batch(
            Rows(<char*>(maxima + start % groups), counting_numbers, 0, 0),
            Rows(<char*>read_values(row, start, n, buffer), counting_numbers,
                 width * size_of(row.kind), 0), n // width, width)
        loops.apply[<int>Op.MAX][<int>Kind.F64][<int>row.kind](NULL, NULL, &batch)
        start += n
    for i in range(groups):
        sieve.shortlist[i] = Item(maxima[i], i, 1)
    return key_at_mass(sieve.shortlist, groups, k)


cdef double value_at_fraction(const Row* row, double fraction) noexcept nogil:
    """The least value whose weight is this fraction of the top's."""
    cdef double value = fraction * row.top, scale = scale_below(row.top)
    if not row.law.logits:  # among subnormals the product may have rounded down by much
        return nextafter(value, INFINITY) if value * scale < fraction * (row.top * scale) else value
    cdef double drop = row.law.temperature * log_double(fraction)
    value = row.top + drop
    return nextafter(value, INFINITY) if value - row.top < drop else value


cdef void raise_floor(Row* row, double floor) noexcept nogil:
    row.law.floor = max(row.law.floor, round_up(row, floor))


cdef void keep_top_k(Row* row, intp k, Sieve* sieves, Worker* worker) noexcept nogil:
    cdef double low = max(bound_for_top_k(row, k, sieves, worker), -DBL_MAX)
    cdef FloorSearch search = FloorSearch(row, sieves, 0, low, row.top, 0)
    raise_floor(row, find_floor(&search, k, worker))


cdef void keep_top_p(Row* row, double p, Sieve* sieves, Worker* worker) noexcept nogil:
    cdef int exponent
    frexp(row.total, &exponent)
    # All the classes below this fraction of the top's weight cannot add up to 1 - p.
    cdef double fraction = 0.99 * (
        1 - p) * row.total / row.classes / weight_of(row, row.top, row.top)
    cdef double low = max(value_at_fraction(row, fraction), row.law.floor, -DBL_MAX)
    cdef FloorSearch search = FloorSearch(row, sieves, ldexp(1, 61 - exponent), low, row.top, 0)
    raise_floor(row, find_floor(&search, <int64_t>ceil(p * row.total * search.scale), worker))


cdef void apply_filters(
    Row* row, double top_k, double top_p, double min_p, Sieve* sieves, Worker* worker
) noexcept nogil:
    """Filter a row whose blocks are summed, and bring those sums up to date."""
    cdef double summed_floor = row.law.floor
    if top_k < row.classes:
        keep_top_k(row, <intp>top_k, sieves, worker)
    if top_p < 1:
        if row.law.floor != summed_floor:
            sum_blocks(row, worker)
            summed_floor = row.law.floor
        if row.total > 0:
            keep_top_p(row, top_p, sieves, worker)
    if min_p > 0:
        raise_floor(row, value_at_fraction(row, min_p))
    if row.law.floor != summed_floor:
        sum_blocks(row, worker)
