"""Finds the distinct keys and their order: by a table, by counting, or from sorted runs."""


cdef cnp.ndarray new_codes(cnp.ndarray keys):
    return allocate(
        keys.ndim, <intp*>keys.shape, INT64, False, "keys has shape {}", shape_of(keys))


cdef Factorizer factorized(
    list arrays, list names, bint dropna, cnp.ndarray codes, cnp.dtype totals=None, weights=None,
    list others=None, cnp.ndarray other_codes=None
):
    """A table of the keys. Any `others` are then looked up among them."""
    cdef Factorizer factorizer
    cdef intp attempt = 0, none = 0
    while True:
        factorizer = new_factorizer(arrays, names, dropna, attempt, others is None)
        if totals is not None:
            factorizer.totals = allocate(1, &none, totals, True, None, None)
        try:
            factorizer.add_up_to(factorizer.reader.keys.count, codes, weights)
            if others is not None:
                factorizer.look_up(others, other_codes)
            return factorizer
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
    keys = keys.squeeze()  # NumPy takes only 32 arrays of indices
    return keys[np.unravel_index(positions, shape_of(keys))]  # `take` would copy them all


cdef cnp.ndarray first_keys(cnp.ndarray keys, cnp.ndarray firsts):
    """These positions ascend. `take` locks a `StringDType` for each item, and a mask for a run."""
    if keys.descr.kind != c"T" or keys.ndim != 1 or 2 * len(firsts) < len(keys):
        return keys_at(keys, firsts)
    mask = np.zeros(len(keys), bool)
    mask[firsts] = True
    return keys[mask]


cdef tuple by_table(
    list arrays, list names, bint sort, bint dropna, cnp.ndarray codes, cnp.dtype totals, weights
):
    cdef Factorizer factorizer = factorized(arrays, names, dropna, codes, totals, weights)
    cdef cnp.ndarray order, ranks
    cdef intp k
    firsts = factorizer.firsts()
    sums = None if totals is None else factorizer.totals[:len(firsts)]
    factorizer = None  # and with it the table
    uniques = [first_keys(array, firsts) for array in arrays]
    if not sort:
        return uniques, None if sums is None else sums.copy(), firsts
    order = ascending(uniques, names)
    if codes is not None:
        ranks = new_codes(order)
        for k in range(order.shape[0]):
            (<intp*>ranks.data)[(<intp*>order.data)[k]] = k
        renumber(codes, ranks)
    uniques = [keys_at(each, order) for each in uniques]
    return uniques, None if sums is None else keys_at(sums, order), keys_at(firsts, order)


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
    cdef Factorizer factorizer = factorized(entries, names, dropna, codes, totals, weights)
    firsts = factorizer.firsts()
    stand_ins = [
        factorizer.first_strings(k) if type(keys) is StringBuffers
        else (first_keys(array_of(keys), firsts), None) for k, keys in enumerate(entries)]
    return stand_ins, None if totals is None else factorizer.totals[:len(firsts)].copy(), firsts


cdef int restore_zero(cnp.ndarray keys, cnp.ndarray uniques) except -1:
    """The two zeros are one key, which has the sign of the first, as it does in a table."""
    at = uniques.searchsorted(uniques.dtype.type(0))
    if at < len(uniques) and uniques[at] == 0:
        uniques[at] = keys.item((keys == 0).argmax())
    return 0


cdef tuple from_runs(
    cnp.ndarray keys, bint sort, bint dropna, cnp.ndarray codes, bint counting, bint placed
):
    """The uniques, any counts unless there are codes to write, and any order of the sort.

    Without `sort` the keys ascend already.
    """
    cdef cnp.ndarray order = None, values = cnp.PyArray_Flatten(keys, cnp.NPY_CORDER)
    if array_kind(keys) == Kind.BOOL:  # any byte but 0 is True
        values = values.view(np.uint8) != 0
    cdef bint floats = keys.descr.kind == c"f", coding = codes is not None
    cdef intp n = 0, count = values.shape[0], present = count, size = cnp.PyArray_ITEMSIZE(keys)
    cdef cnp.ndarray out = codes if coding else new_codes(values) if counting else None
    # For narrow keys the stable sort is by radix.
    cdef cnp.NPY_SORTKIND way = cnp.NPY_MERGESORT if size <= 2 else cnp.NPY_QUICKSORT
    cdef cnp.ndarray sortable = values
    if sort and is_time(keys.descr) and count > 512 and values.view(INT64).min() != NAT:
        sortable = values.view(INT64)  # whose sort is vectorised
    if sort and (coding or placed):
        order = cnp.PyArray_ArgSort(sortable, 0, way)
        values = keys_at(values, order)
    elif sort:
        cnp.PyArray_Sort(sortable, 0, way)
    note(BY_SORTING if sort else BY_RUNS)
    last = values[count - 1]
    if (<int64_t*>values.data)[count - 1] == NAT if is_time(keys.descr) else last != last:
        present = values.searchsorted(last)
    cdef const intp* places = NULL if order is None else <intp*>order.data
    cdef int64_t* written = NULL if out is None else <int64_t*>out.data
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
            out.put(np.arange(present, count) if order is None else order[present:],
                    -1 if dropna else n)
        elif counting:
            written[n] = count - present
        values[n] = last
        n += not dropna
    if floats:
        restore_zero(keys, values[:n])
    return shortened(values, n), shortened(out, n) if counting and not coding else None, order


cdef cnp.ndarray least_of_runs(cnp.ndarray order, cnp.ndarray starts):
    """Each key's first position, since the sort is not stable. It overwrites the starts."""
    cdef const intp* places = <intp*>order.data
    cdef intp* own = <intp*>starts.data
    cdef intp i, run, least, end = order.shape[0]
    for run in range(starts.shape[0] - 1, -1, -1):
        least = places[own[run]]
        for i in range(own[run] + 1, end):
            least = min(least, places[i])
        end, own[run] = own[run], least
    return starts


cdef tuple by_counts(cnp.ndarray keys, str name, bint sort):
    """The uniques and their counts. Their order is found in as short a start as has them all."""
    cdef cnp.ndarray totals = count_as_numpy(keys, None, 0)
    cdef Factorizer factorizer
    cdef intp end = FIRST_ROUND, count = cnp.PyArray_SIZE(keys)
    note(BY_COUNTERS)
    held = totals.astype(bool).nonzero()[0]
    if sort:
        return held.astype(keys.dtype), totals[held]
    factorizer = new_factorizer([keys], [name], False, 0, False)
    while factorizer.key_table.seen.table.count < len(held) and factorizer.done < count:
        factorizer.add_up_to(min(end, count), None, None)
        end *= 2
    uniques = keys_at(keys, factorizer.firsts())
    return uniques, totals.take(uniques.astype(np.intp), mode="clip")


cdef cnp.ndarray shortened(cnp.ndarray own, intp length):
    cdef cnp.PyArray_Dims shape
    shape.ptr, shape.len = <cnp.npy_intp*>&length, 1
    cnp.PyArray_Resize(own, &shape, 0, cnp.NPY_CORDER)
    return own


cdef tuple distinct(
    list arrays, list names, bint sort, bint dropna, cnp.ndarray codes, cnp.dtype totals, weights,
    bint placed
):
    """Write any `codes`, and return a list of the uniques, any totals, and the first positions.

    Those positions may be None, unless they are `placed`.
    """
    cdef KeyMethod method = plan_keys(arrays, sort, codes is not None, weights is not None, placed)
    if method == BY_TABLE:
        return by_table(arrays, names, sort, dropna, codes, totals, weights)
    if tuning.printing:
        report("keys", {BY_COUNTS: "counts", BY_SORT: "sort", BY_ASCENDING_RUNS: "runs"}[method])
    if method == BY_COUNTS:
        uniques, counts = by_counts(arrays[0], names[0], sort)
        return [uniques], counts, None
    cdef bint counting = placed or totals is not None
    uniques, counts, order = from_runs(
        arrays[0], method == BY_SORT, dropna, codes, counting, placed)
    if counts is None and counting:
        counts = count_as_numpy(codes.ravel(), None, 0)  # for NumPy's `unique`, which drops no key
    if not placed:
        return [uniques], counts, None
    starts = counts.cumsum()
    starts -= counts
    return [uniques], counts, starts if order is None else least_of_runs(order, starts)
