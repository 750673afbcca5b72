"""Chooses how the distinct keys of plain arrays are found."""
cimport numpy as cnp
from libc.math cimport sqrt

from cyops._core.base cimport cyops_pool as pool
from cyops._core.base.cyops_pool cimport tuning
from cyops._core.base.dtypes cimport array_kind, is_integer, is_time
from cyops._loops.base cimport table
from cyops._loops.base.support cimport intp, multiply_high
from cyops._loops.base.xoroshiro cimport scramble

import numpy as np

cnp.import_array()

cdef enum:
    # If more than one number in so many is distinct, sorting all is quicker than sorting those.
    ENTRIES_FOR_A_CODED_KEY = 4
    ENTRIES_FOR_A_COUNTED_KEY = 8  # with no codes to write, NumPy's sort is vectorised
    ENTRIES_FOR_AN_ORDERED_KEY = 64  # and where they are in order, it takes a mere copy
    # Fewer entries are sorted in the time that a table and a sample take to set up.
    FEWEST_CODED = 1 << 12
    FEWEST_COUNTED = 1 << 14
    FEWEST_PROBED = 1 << 11  # entries, which repay a look at whether they are in order
    MOST_COPIED = 8 << 20  # bytes of keys that may be copied whole, however few are distinct


cdef bint are_sortable(cnp.ndarray keys) noexcept:
    return is_integer(array_kind(keys)) or is_time(keys.descr) or (
        array_kind(keys) in (table.BOOL, table.F32, table.F64))


cdef double estimate_distinct(cnp.ndarray keys) except -1:
    """By Chao's estimator, from a sample in which one pair in a few is equal if most are distinct."""
    cdef intp i, count = cnp.PyArray_SIZE(keys), size = min(<intp>(8 * sqrt(count)), count)
    cdef cnp.ndarray places = np.empty(size, np.intp)
    for i in range(size):  # one from each stretch, so that none is taken twice
        (<intp*>places.data)[i] = count // size * i + multiply_high(scramble(i + 1), count // size)
    sample = np.sort(keys.squeeze().flat[places])
    repeats = np.diff(np.flatnonzero(np.concatenate([[True], sample[1:] != sample[:size - 1], [True]])))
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


cdef KeyMethod method_for(list arrays, bint sort, bint coding, bint weighted, bint placed) except *:
    """`coding` asks for codes, and `placed` for where each key first appears."""
    cdef cnp.ndarray keys = arrays[0]
    cdef intp count = cnp.PyArray_SIZE(keys)
    if len(arrays) > 1 or weighted or count == 0 or not are_sortable(keys):
        return BY_TABLE
    cdef bint may_sort = sort and not placed
    if tuning.strategy != pool.FREE:
        return BY_SORT if may_sort and tuning.strategy == pool.BY_SORTING else BY_TABLE
    if is_worth_reading_in_order(keys):
        return BY_ASCENDING_RUNS
    if may_sort and count < (FEWEST_CODED if coding else FEWEST_COUNTED):
        return BY_SORT
    if may_sort and estimate_distinct(keys) > count // (
            ENTRIES_FOR_A_CODED_KEY if coding else ENTRIES_FOR_A_COUNTED_KEY):
        return BY_SORT
    return BY_TABLE
