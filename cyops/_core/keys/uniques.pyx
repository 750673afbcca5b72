"""Finds the distinct keys and their order: by a table, or where most are distinct by sorting."""
cimport numpy as cnp
from cpython.ref cimport Py_INCREF
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from cyops._core.base cimport cyops_pool as pool
from cyops._core.base.arguments cimport allocate, scratch, shape_of
from cyops._core.base.cyops_pool cimport threads_for, tuning
from cyops._core.base.dtypes cimport array_kind, is_integer, is_time
from cyops._core.columns.strings cimport StringBuffers
from cyops._core.keys.coding cimport Coder, new_coder, renumber
from cyops._core.keys.narrow cimport count_narrow
from cyops._core.keys.reading cimport array_of
from cyops._core.keys.tagging cimport count_by_tags
from cyops._loops.base cimport table
from cyops._loops.base.numbers cimport NAT
from cyops._loops.base.support cimport bit_length, intp
from cyops._loops.keys.repeats cimport SEATS, SPARED, Seats, drop_repeats
from cyops._loops.keys.runs cimport squeeze_runs

import numpy as np

from cyops._core.keys.codebook import CollisionError
from cyops._core.keys.ordering import ascending

cnp.import_array()

cdef enum:
    # If more than one number in so many is distinct, sorting all is quicker than sorting those.
    ENTRIES_FOR_A_KEY = 4
    COUNTED_ENTRIES_FOR_A_KEY = 8  # the same with no codes, for which NumPy's sort is vectorised
    ORDERED_ENTRIES_FOR_A_KEY = 64  # and where they seem to be sorted already
    FEWEST_HASHED = 4096  # entries; four times as many with no codes
    MOST_COPIED = 8 << 20  # bytes of keys that may be copied whole, to find runs or repeats
    FEWEST_SEATED = 2048  # entries, whose repeats are set aside before they are counted
    MOST_SEATED = 1 << 24  # entries, with no look for Ctrl-C
    FEWEST_TAGGED = 1 << 14  # entries, whose table would outgrow L2
    MOST_TAGGED = 1 << 21  # entries; beyond, their tags would often clash
    FEWEST_TALLIED = 256  # entries of up to 16 bits, which get a counter for each value
    FEWEST_PROBED = 2048  # entries, which repay a look at whether they are sorted

cdef cnp.dtype INT64 = np.dtype(np.int64)


cdef cnp.ndarray new_codes(cnp.ndarray keys):
    return allocate(
        keys.ndim, <intp*>keys.shape, INT64, False, "keys has shape {}", shape_of(keys))


cdef Coder learnt(
    list arrays, list names, bint dropna, cnp.ndarray codes, cnp.dtype totals=None, weights=None,
    intp most=INT64_MAX, list others=None, cnp.ndarray other_codes=None
):
    """None if it gave up, as `Coder.learn` does. Any `others` are then looked up among them."""
    cdef Coder coder
    cdef intp attempt = 0, none = 0
    while True:
        coder = new_coder(arrays, names, dropna, attempt, others is None)
        if totals is not None:
            coder.totals = allocate(1, &none, totals, True, None, None)
        try:
            if not coder.learn(coder.reader.keys.count, codes, weights, most):
                return None
            if others is not None:
                coder.look_up(others, other_codes)
            return coder
        except CollisionError:
            attempt += 1


cdef cnp.ndarray keys_at(cnp.ndarray keys, cnp.ndarray positions):
    if cnp.PyArray_ITEMSIZE(keys) == 0:  # `take` would widen such strings, and write nothing
        return np.zeros(positions.shape[0], keys.dtype)
    if cnp.PyArray_IS_C_CONTIGUOUS(keys):
        return cnp.PyArray_TakeFrom(cnp.PyArray_Ravel(keys, cnp.NPY_CORDER), positions, 0,
                                    <cnp.ndarray>NULL, cnp.NPY_RAISE)
    if keys.ndim == 1:
        return keys[positions]
    if keys.descr.kind == c"T":  # NumPy 2.0 corrupts these under a tuple index
        return np.array([keys.item(at) for at in positions.tolist()], keys.dtype)
    return keys[np.unravel_index(positions, shape_of(keys))]  # `take` would copy them all


cdef cnp.ndarray first_keys(cnp.ndarray keys, cnp.ndarray firsts):
    """These positions ascend. `take` locks a `StringDType` for each item, and a mask for a run."""
    if keys.descr.kind != c"T" or keys.ndim != 1 or 2 * len(firsts) < len(keys):
        return keys_at(keys, firsts)
    mask = np.zeros(len(keys), bool)
    mask[firsts] = True
    return keys[mask]


cdef tuple distinct(
    list arrays, list names, bint sort, bint dropna, cnp.ndarray codes, cnp.dtype totals, weights,
    intp most
):
    """A list of the uniques, any totals, the first positions and any order to take those in.

    None if it gave up, as `Coder.learn` does.
    """
    cdef Coder coder = learnt(arrays, names, dropna, codes, totals, weights, most)
    cdef cnp.ndarray order, ranks
    cdef intp k
    if coder is None:
        return None
    firsts = coder.firsts()
    sums = None if totals is None else coder.totals[:len(firsts)]
    coder = None  # and with it the table
    uniques = [first_keys(array, firsts) for array in arrays]
    if not sort:
        return uniques, None if sums is None else sums.copy(), firsts, None
    order = ascending(uniques, names)
    if codes is not None:
        ranks = new_codes(order)
        for k in range(order.shape[0]):
            (<intp*>ranks.data)[(<intp*>order.data)[k]] = k
        renumber(codes, ranks)
    uniques = [keys_at(each, order) for each in uniques]
    return uniques, None if sums is None else keys_at(sums, order), firsts, order


def take_objects(cnp.ndarray objects not None, cnp.ndarray picks not None, /):
    """`objects.take(picks)`, for picks that a table gave. NumPy first widens them all."""
    cdef list items = objects.tolist()
    cdef intp i, pick, count = picks.shape[0]
    cdef cnp.ndarray taken = allocate(1, &count, objects.descr, False, "there are {} keys", count)
    cdef bint narrow = picks.itemsize == 4
    for i in range(count):
        pick = (<int32_t*>picks.data)[i] if narrow else (<int64_t*>picks.data)[i]
        item = items[pick if pick >= 0 else len(items) - 1]
        Py_INCREF(item)
        (<void**>taken.data)[i] = <void*>item  # in place of a NULL
    return taken


def find_distinct(
    list entries, list names, bint dropna, cnp.ndarray codes, cnp.dtype totals, weights, /
):
    """The distinct rows, any totals, and the rows' first positions.

    Each key has its stand-ins, and either None or which of those each row has.
    """
    cdef Coder coder = learnt(entries, names, dropna, codes, totals, weights)
    firsts = coder.firsts()
    stand_ins = [
        coder.first_strings(k) if type(keys) is StringBuffers
        else (first_keys(array_of(keys), firsts), None) for k, keys in enumerate(entries)]
    return stand_ins, None if totals is None else coder.totals[:len(firsts)].copy(), firsts


cdef bint ascends(values) except -1:
    return np.count_nonzero(values[:len(values) - 1] <= values[1:]) == len(values) - 1


cdef tuple from_runs(cnp.ndarray keys, bint sort, bint dropna, cnp.ndarray codes):
    """A list of the uniques, and their counts unless there are codes to write.

    None if they are to be in order of first appearance, and that is not ascending.
    """
    cdef cnp.ndarray order = None, values = cnp.PyArray_Flatten(keys, cnp.NPY_CORDER)
    if array_kind(keys) == table.BOOL:  # any byte but 0 is True
        values = values.view(np.uint8) != 0
    cdef bint floats = keys.descr.kind == c"f", coding = codes is not None
    cdef intp n = 0, count = values.shape[0], present = count, size = cnp.PyArray_ITEMSIZE(keys)
    cdef cnp.ndarray out = codes if coding else new_codes(values)
    # For narrow keys the stable sort is by radix.
    cdef cnp.NPY_SORTKIND way = cnp.NPY_MERGESORT if size <= 2 else cnp.NPY_QUICKSORT
    cdef cnp.ndarray sortable = values
    if sort and is_time(keys.descr) and count > 512 and values.view(INT64).min() != NAT:
        sortable = values.view(INT64)  # whose sort is vectorised
    if not sort:
        if not ascends(values):
            return None
    elif coding:
        order = cnp.PyArray_ArgSort(sortable, 0, way)
        values = keys_at(values, order)
    else:
        cnp.PyArray_Sort(sortable, 0, way)
    pool.note(pool.BY_SORTING)
    last = values[count - 1]
    if (<int64_t*>values.data)[count - 1] == NAT if is_time(keys.descr) else last != last:
        present = values.searchsorted(last)
    cdef const intp* places = NULL if order is None else <intp*>order.data
    cdef int64_t* written = <int64_t*>out.data
    if present and size == 8:
        n = squeeze_runs(<uint64_t*>values.data, present, floats, places, written, coding)
    elif present and size == 4:
        n = squeeze_runs(<uint32_t*>values.data, present, floats, places, written, coding)
    elif present and size == 2:
        n = squeeze_runs(<uint16_t*>values.data, present, floats, places, written, coding)
    elif present:
        n = squeeze_runs(<uint8_t*>values.data, present, floats, places, written, coding)
    if present < count:
        if coding:
            out.put(order[present:], -1 if dropna else n)
        else:
            written[n] = count - present
        values[n] = last
        n += not dropna
    return [shortened(values, n)], None if coding else shortened(out, n)


cdef cnp.ndarray shortened(cnp.ndarray own, intp length):
    cdef cnp.PyArray_Dims shape
    shape.ptr, shape.len = <cnp.npy_intp*>&length, 1
    cnp.PyArray_Resize(own, &shape, 0, cnp.NPY_CORDER)
    return own


cdef bint are_numbers(cnp.ndarray keys) noexcept:
    return is_integer(array_kind(keys)) or is_time(keys.descr) or (
        array_kind(keys) in (table.BOOL, table.F32, table.F64))


cdef bint seems_in_order(cnp.ndarray keys) except -1:
    cdef intp count = cnp.PyArray_SIZE(keys)
    return count >= FEWEST_PROBED and are_numbers(keys) and ascends(keys.flat[::count // 32])


cdef bint sorts_quickly(cnp.ndarray keys) except -1:
    """Whether they are few, or seem to be mostly one value, which a sort sets aside at once."""
    cdef intp count = cnp.PyArray_SIZE(keys)
    if count < 4 * FEWEST_HASHED:
        return True
    if cnp.PyArray_NBYTES(keys) > MOST_COPIED:
        return False
    sample = np.sort(keys.flat[::count // 32])
    return sample[6] == sample[25]


cdef bint seats_pay(cnp.ndarray keys, bint sort) noexcept:
    """They take one thread, and beat two on the table. No thread count may choose a zero's sign."""
    cdef intp count = cnp.PyArray_SIZE(keys)
    if cnp.PyArray_NBYTES(keys) <= MOST_COPIED:
        return count >= FEWEST_SEATED * (4 if sort else 1)
    cdef bint alone = keys.descr.kind != c"f" and threads_for(count) <= 2
    return count <= MOST_SEATED // (1 if alone else 8) and (
        keys.ndim == 1 or cnp.PyArray_IS_C_CONTIGUOUS(keys))


cdef tuple sum_runs(cnp.ndarray keys, cnp.ndarray weights, bint dropna):
    """As `from_runs`, where a few keys have weights above 1."""
    uniques, counts = from_runs(keys, True, dropna, None)
    heavy = np.flatnonzero(weights > 1)
    places = uniques[0].searchsorted(keys[heavy])
    present = places < len(counts)
    np.add.at(counts, places[present], weights[heavy[present]] - 1)
    return uniques, counts


cdef tuple count_repeated(cnp.ndarray keys, list names, bint sort, bint dropna):
    """The table counts only what is left once repeats are set aside. None if that is too much."""
    keys = keys if keys.ndim == 1 else cnp.PyArray_Ravel(keys, cnp.NPY_CORDER)
    cdef intp n, count = keys.shape[0], step = keys.strides[0], size = cnp.PyArray_ITEMSIZE(keys)
    # The order of many keys is better found by sorting a copy. What is kept takes under 8 MB.
    cdef int rarity = max(4 if sort and count * size <= MOST_COPIED else 2, bit_length(count >> 19))
    cdef intp room = SPARED + (count >> rarity)
    cdef cnp.ndarray kept = allocate(1, &room, keys.descr, False, None, None)
    cdef cnp.ndarray weights = new_codes(kept), memory = scratch(sizeof(Seats), True)
    cdef int64_t* each = <int64_t*>weights.data
    cdef Seats* seats = <Seats*>memory.data
    with nogil:
        if size == 8:
            n = drop_repeats(<uint64_t*>kept.data, each, keys.data, step, count, rarity, seats)
        else:
            n = drop_repeats(<uint32_t*>kept.data, each, keys.data, step, count, rarity, seats)
    if n < 0:
        return None
    pool.note(pool.BY_SEATS)
    if sort and n > SEATS:
        return sum_runs(kept[:n], weights[:n], dropna)
    return distinct([kept[:n]], names, sort, dropna, None, INT64, weights[:n], INT64_MAX)


cdef tuple count_unsorted(cnp.ndarray keys, list names, bint dropna):
    """By the table, or by tags once it finds most keys to be distinct. None if neither serves."""
    cdef intp count = cnp.PyArray_SIZE(keys)
    if tuning.strategy == pool.FREE and FEWEST_TAGGED <= count <= MOST_TAGGED:
        found = distinct([keys], names, False, dropna, None, INT64, None, count // 2)
        if found:
            return found
    elif tuning.strategy not in (pool.BY_TAGS, pool.BY_COLLIDING):
        return None
    firsts, counts = count_by_tags(keys, names, dropna) or (None, None)
    return None if firsts is None else ([keys_at(keys, firsts)], shortened(counts, len(firsts)))


cdef tuple distinct_by_any_means(
    list arrays, list names, bint sort, bint dropna, cnp.ndarray codes
):
    """A list of the uniques, and their counts unless there are codes to write."""
    cdef cnp.ndarray keys = arrays[0]
    cdef intp most, count = cnp.PyArray_SIZE(keys)
    cdef cnp.dtype totals = INT64 if codes is None else None
    cdef bint free = tuning.strategy == pool.FREE
    cdef bint numbers = len(arrays) == 1 and count > 0 and are_numbers(keys)
    found = None
    if numbers and (free or tuning.strategy == pool.BY_SORTING):
        in_order = seems_in_order(keys)
        if in_order and cnp.PyArray_NBYTES(keys) <= MOST_COPIED:
            found, in_order = from_runs(keys, False, dropna, codes), False
        if free and codes is None and cnp.PyArray_ITEMSIZE(keys) <= 2:
            if FEWEST_TALLIED <= count <= MOST_SEATED:
                found = found or count_narrow(keys, sort)
        elif free and codes is None and seats_pay(keys, sort):
            found = found or count_repeated(keys, names, sort, dropna)
        most = count // (ORDERED_ENTRIES_FOR_A_KEY if in_order else
                         COUNTED_ENTRIES_FOR_A_KEY if codes is None else ENTRIES_FOR_A_KEY)
        if free and found is None and (in_order or sort and (
                not sorts_quickly(keys) if codes is None else count >= FEWEST_HASHED)):
            found = distinct(arrays, names, sort, dropna, codes, totals, None, most)
        if in_order:
            found = found or from_runs(keys, False, dropna, codes)
        if sort:
            found = found or from_runs(keys, sort, dropna, codes)
    if numbers and codes is None and not sort:
        found = found or count_unsorted(keys, names, dropna)
    return (found or distinct(arrays, names, sort, dropna, codes, totals, None, INT64_MAX))[:2]
