"""Chooses how the distinct keys of plain arrays are found."""

cdef enum KeyMethod:
    BY_TABLE  # of the distinct keys, hashed or direct
    BY_COUNTS  # of every integer up to the largest, as `bincount` has them
    BY_ASCENDING_RUNS  # the keys are in order already
    BY_SORT  # of all the keys

cdef enum:
    # If more than one number in so many is distinct, sorting all is quicker than sorting those.
    ENTRIES_FOR_A_CODED_KEY = 4
    ENTRIES_FOR_A_COUNTED_KEY = 8  # with no codes to write, NumPy's sort is vectorised
    ENTRIES_FOR_AN_ORDERED_KEY = 64  # and where they are in order, it takes a mere copy
    # Fewer entries are sorted in the time that a table and a sample take to set up.
    FEWEST_CODED = 1 << 12
    FEWEST_COUNTED = 1 << 14
    FEWEST_PROBED = 1 << 11  # entries, which repay a look at whether they are in order
    FEWEST_BINNED = 1 << 11  # entries, which repay a pass for their range
    MOST_BINNED = 1 << 16  # integers in that range, whose counters stay in L2
    MOST_COPIED = 8 << 20  # bytes of keys that may be copied whole, however few are distinct


cdef bint are_sortable(cnp.ndarray keys) noexcept:
    return is_integer(array_kind(keys)) or is_time(keys.descr) or (
        array_kind(keys) in (Kind.BOOL, Kind.F32, Kind.F64))


cdef double estimate_distinct(cnp.ndarray keys) except -1:
    """By Chao's estimator. The sample is large enough to hold a few equal pairs."""
    cdef intp i, count = cnp.PyArray_SIZE(keys), size = min(<intp>(8 * sqrt(count)), count)
    cdef cnp.ndarray places = np.empty(size, np.intp)
    for i in range(size):  # one from each stretch, so that none is taken twice
        (<intp*>places.data)[i] = count // size * i + multiply_high(scramble(i + 1), count // size)
    sample = np.sort(keys.squeeze().flat[places])
    changes = np.concatenate([[True], sample[1:] != sample[:size - 1], [True]])
    repeats = np.diff(np.flatnonzero(changes))
    cdef double once = np.count_nonzero(repeats == 1), twice = np.count_nonzero(repeats == 2)
    return len(repeats) + once * (once - 1) / (2 * (twice + 1))


cdef bint ascends(values) except -1:
    return (values[:len(values) - 1] <= values[1:]).all()


cdef bint is_worth_reading_in_order(cnp.ndarray keys) except -1:
    """Whether they ascend, and the copy that their runs are found in is no waste of memory."""
    cdef intp count = cnp.PyArray_SIZE(keys)
    if count < FEWEST_PROBED or keys.ndim != 1 or not ascends(keys[::count // 32]):
        return False
    if cnp.PyArray_NBYTES(keys) > MOST_COPIED:
        places = np.arange(0, count - 1, count // 1024)
        if np.count_nonzero(keys[places] != keys[places + 1]) * ENTRIES_FOR_AN_ORDERED_KEY < 1024:
            return False
    return ascends(keys)


cdef bint are_small_labels(cnp.ndarray keys) except -1:
    """Whether they start from 0, and repeat often. A sample turns most other integers away."""
    cdef intp count = cnp.PyArray_SIZE(keys), most = min(count // 8, <intp>MOST_BINNED)
    if count < FEWEST_BINNED:
        return False
    return lie_below(keys.squeeze().flat[::count // 16], most) and lie_below(keys, most)


cdef bint lie_below(cnp.ndarray integers, intp end) except -1:
    if not is_signed(array_kind(integers)) and <intp>8 * integers.itemsize < bit_length(end):
        return True
    cdef Extent seen = extent_of(integers, NULL)
    return seen.low >= 0 and seen.high < <uint64_t>end


cdef KeyMethod plan_keys(list arrays, bint sort, bint coding, bint weighted, bint placed) except *:
    """`coding` asks for codes, and `placed` for where each key first appears."""
    cdef cnp.ndarray keys = arrays[0]
    cdef intp count = cnp.PyArray_SIZE(keys)
    if len(arrays) > 1 or weighted or count == 0 or not are_sortable(keys):
        return BY_TABLE
    cdef bint may_count = not (coding or placed) and category_of(array_kind(keys)) <= INTEGER
    if tuning.strategy == BY_COUNTERS and may_count and lie_below(keys, MOST_BINNED):
        return BY_COUNTS
    if tuning.strategy == BY_RUNS and keys.ndim == 1 and ascends(keys):
        return BY_ASCENDING_RUNS
    if tuning.strategy != FREE:
        return BY_SORT if sort and tuning.strategy == BY_SORTING else BY_TABLE
    if may_count and are_small_labels(keys):
        return BY_COUNTS
    if is_worth_reading_in_order(keys):
        return BY_ASCENDING_RUNS
    coding |= placed  # either takes the order of the sort
    if sort and count < (FEWEST_CODED if coding else FEWEST_COUNTED):
        return BY_SORT
    if sort and estimate_distinct(keys) > count // (
            ENTRIES_FOR_A_CODED_KEY if coding else ENTRIES_FOR_A_COUNTED_KEY):
        return BY_SORT
    return BY_TABLE
