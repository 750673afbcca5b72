"""factorize and value_counts: their arguments."""


cdef object key_columns():
    """It is loaded on first use, since it builds on this module."""
    from cyops._core.keys import columns
    return columns


cdef bint are_arrays(object value) except -1:
    """Plain arrays need no reader, which would take longer than a small call does."""
    if type(value) is not tuple:
        return cnp.PyArray_CheckExact(value)
    for item in <tuple>value:
        if not cnp.PyArray_CheckExact(item):
            return False
    return len(<tuple>value) > 0


cdef int require_one_shape(list keys, list names) except -1:
    for key, name in zip(keys, names):
        if key.shape != keys[0].shape:
            raise ValueError(
                f"{name} has shape {key.shape}, but must have that of {names[0]}, {keys[0].shape}")
    return 0


cdef tuple read_arrays(object value, str name):
    """The arrays, and their names."""
    if type(value) is not tuple:
        return [check_keys(value, name)], [name]
    names = [f"{name}[{k}]" for k in range(len(value))]
    arrays = [check_keys(array, own) for array, own in zip(value, names)]
    require_one_shape(arrays, names)
    return arrays, names


cdef tuple as_keys(list named):
    """The keys of these columns, and their names. If all are plain, they are arrays."""
    as_key = key_columns().as_key
    keys, names = [as_key(name, column) for name, column in named], [name for name, _ in named]
    require_one_shape(keys, names)
    return [key.entries for key in keys] if all([key.is_plain for key in keys]) else keys, names


cdef tuple read_argument(object value):
    """As `as_keys`, and whether they were given as several."""
    if are_arrays(value):
        keys, names = read_arrays(value, "keys")
        return keys, names, type(value) is tuple
    named, several = reader.read_keys(value, "keys")
    return *as_keys(named), several


cdef cnp.ndarray codes_for(object key):
    """An array gives its shape more quickly than any other key does."""
    return new_codes(key if cnp.PyArray_Check(key) else np.broadcast_to(0, key.shape))


cdef object flat_weights(cnp.ndarray weights, tuple shape):
    """Something whose slices are the weights of those entries."""
    flat = weights
    if shape_of(weights) != shape:
        check_broadcast("weights", shape_of(weights), shape)
        flat = np.broadcast_to(weights, shape)
    viewable = flat.ndim <= 1 or flat.flags.c_contiguous or weights.size == 1
    return flat.reshape(-1) if viewable else flat.squeeze().flat


cdef int require_distinct(list categories, list names) except -1:
    cdef cnp.ndarray codes = new_codes(categories[0])
    firsts = factorized(categories, names, False, codes).firsts()
    if len(firsts) < len(codes):
        k = np.flatnonzero(codes != np.arange(len(codes)))[0]
        raise about_item(
            ValueError, "categories", (k,),
            f"repeats the one at {codes[k]}, but they must be distinct")
    return 0


cdef object as_times(list arrays, Py_ssize_t k, dtype, str name):
    """Convert objects, since equal times may hash apart. Returns where that changed a value."""
    cdef cnp.ndarray codes = new_codes(arrays[k])
    uniques = keys_at(arrays[k], factorized([arrays[k]], [name], False, codes).firsts())
    times, exact = in_dtype(uniques, dtype, name)
    arrays[k] = times[codes, ...]
    return ~exact[codes]


cdef int encode(
    list arrays, list names, list categories, list own_names, bint dropna, cnp.ndarray codes
) except -1:
    if categories[0].ndim != 1:
        raise ValueError(f"{own_names[0]} has shape {categories[0].shape}, but must have one axis")
    # An error in hashing must name its own argument.
    if not codes.size or any([array.dtype == object for array in arrays]):
        require_distinct(categories, own_names)
    if codes.size:  # a bare [] has no dtype to speak of
        strays = [as_times(arrays, k, categories[k].dtype, names[k]) for k in range(len(arrays))
                  if arrays[k].dtype == object and categories[k].dtype.kind in "Mm"]
        casts = [in_dtype(column, array.dtype, name)
                 for column, array, name in zip(categories, arrays, own_names)]
        usable = np.logical_and.reduce([exact for _, exact in casts]).nonzero()[0]
        known = [cast if len(usable) == len(cast) else cast[usable] for cast, _ in casts]
        firsts = factorized(known, names, dropna, None, None, None, arrays, codes).firsts()
        if len(firsts) < len(categories[0]):
            require_distinct(categories, own_names)
            renumber(codes, usable[firsts])
        for stray in strays:
            codes[stray] = -1
    return 0


cdef int require_as_many(object given, bint several, bint own_several, count, own_count) except -1:
    if several and not (own_several and count == own_count):
        raise (ValueError if own_several or isinstance(given, tuple) else TypeError)(
            f"keys holds {count} arrays, so categories must be a tuple of as many")
    if own_several and not several:
        raise ValueError(f"categories holds {own_count} arrays, but keys is only one")
    return 0


cdef bint may_have_zone(list arrays) except -1:
    for array in arrays:
        if (<cnp.ndarray>array).descr.kind == c"O" and starts_with_zone(array):
            return True
    return False


cdef tuple encode_arrays(object keys, object given, bint dropna):
    """None if objects among them are times with a zone, which the reader must see."""
    arrays, names = read_arrays(keys, "keys")
    categories, own_names = read_arrays(given, "categories")
    several = type(keys) is tuple
    require_as_many(given, several, type(given) is tuple, len(arrays), len(categories))
    if may_have_zone(arrays) or may_have_zone(categories):
        return None
    codes = new_codes(arrays[0])
    encode(arrays, names, categories, own_names, dropna, codes)
    return codes, [array.copy() for array in categories], several


cdef tuple encode_columns(object value, object given, bint dropna):
    """The codes, the categories, and whether there are several keys."""
    pairs = zip(value, given) if type(value) is type(given) is tuple else [(value, given)]
    for pair in pairs:
        require_same_units(pair[0], "keys", pair[1], "categories")
    own, own_several = reader.read_keys(given, "categories")
    named, several = reader.read_keys(value, "keys", own_several)
    require_as_many(given, several, own_several, len(named), len(own))
    own_names, categories, uniques = [name for name, _ in own], [], []
    for k, ((name, column), (own_name, own_column)) in enumerate(zip(named, own)):
        column, compared, shown = comparable(column, name, own_column, own_name)
        named[k] = name, column
        categories.append(check_keys(compared, own_name))
        uniques.append(shown)
    require_one_shape(categories, own_names)
    keys, names = as_keys(named)
    codes = codes_for(keys[0])
    if cnp.PyArray_Check(keys[0]):
        encode(keys, names, categories, own_names, dropna, codes)
        return codes, uniques, several
    # Only the distinct rows become values that can be compared.
    parts = key_columns().distinct_rows(keys, False, dropna, codes)[0]
    rows = [part.for_rows(part.values) for part in parts]
    numbers = new_codes(rows[0])
    encode(rows, names, categories, own_names, dropna, numbers)
    renumber(codes, numbers)
    return codes, uniques, several


def unique_parts(list arrays, bint sort, bint index, bint inverse, bint counts, /):
    """For `np.unique`: a list of the uniques, and the three arrays that it may be asked for."""
    arrays, names = read_arrays(tuple(arrays) if len(arrays) > 1 else arrays[0], "ar")
    codes = new_codes(arrays[0]) if inverse else None
    uniques, totals, firsts = distinct(
        arrays, names, sort, False, codes, INT64 if counts else None, None, index)
    return uniques, firsts, codes, totals


def find_among(list keys, list members, /):
    """For `np.isin`: a code for each key that is a member, and else -1. The dtypes are alike."""
    arrays, names = read_arrays(tuple(keys), "element")
    known, _ = read_arrays(tuple(members), "test_elements")
    codes = new_codes(arrays[0])
    factorized(known, names, True, None, None, None, arrays, codes)
    return codes


@cython.binding(True)
def factorize(keys, *, sort=False, dropna=True, categories=None):
    """Number the distinct keys, so that ``uniques[codes]`` gives the keys back.

    -0.0 equals 0.0. A null, NaN, NaT, None and pandas' NA are missing.

    Parameters
    ----------
    keys : array_like or tuple of array_like
        Integers, bool, floats, times, strings or hashable objects. A tuple of arrays holds several
        keys of one shape, which are taken together. So does a data frame.
    sort : bool
        Number them in ascending order, by the first key and then the next. By default they are
        numbered in order of first appearance.
    dropna : bool
        A missing key, or a tuple with one, gets -1. Otherwise missing is one more value, and sorts
        last.
    categories : array_like or tuple of array_like
        Distinct keys that are `uniques`, in their own order, such as an earlier call gave. A key
        that is not among them gets -1. Values of another dtype are compared exactly.

    Returns
    -------
    codes : ndarray of int64
        It has the shape of the keys. Pass it on with ``ignore=-1``. To NumPy, -1 is the last item,
        so ``means[codes]`` gives a missing key the last group's mean. Write
        ``np.append(means, np.nan)[codes]``.
    uniques : ndarray, or a tuple of them for a tuple of keys

    Examples
    --------
    >>> factorize(["b", "a", None, "b"])
    (array([ 0,  1, -1,  0]), array(['b', 'a'], dtype=object))
    >>> factorize(([7, 7, 3], [0.5, 1.5, 0.5]), sort=True)
    (array([1, 2, 0]), (array([3, 7, 7]), array([0.5, 0.5, 1.5])))
    >>> factorize([20, 99, 10], categories=[10, 20])[0]
    array([ 1, -1,  0])
    """
    if categories is not None:
        found = are_arrays(keys) and are_arrays(categories) and encode_arrays(
            keys, categories, dropna)
        codes, uniques, several = found or encode_columns(keys, categories, dropna)
        return codes, tuple(uniques) if several else uniques[0]
    read, names, several = read_argument(keys)
    codes = codes_for(read[0])
    if cnp.PyArray_Check(read[0]):
        uniques = distinct(read, names, sort, dropna, codes, None, None, False)[0]
    else:
        parts = key_columns().distinct_rows(read, sort, dropna, codes)[0]
        uniques = [part.uniques() for part in parts]
    return codes, tuple(uniques) if several else uniques[0]


cdef tuple totals_by_key(
    list keys, list names, bint sort, bint dropna, cnp.dtype totals, cnp.ndarray weights
):
    """A list of the uniques, and their totals."""
    flat = None if weights is None else flat_weights(weights, keys[0].shape)
    if cnp.PyArray_Check(keys[0]):
        return distinct(keys, names, sort, dropna, None, totals, flat, False)[:2]
    parts, sums = key_columns().distinct_rows(keys, sort, dropna, None, totals, flat)
    return [part.uniques() for part in parts], sums


@cython.binding(True)
def value_counts(keys, weights=None, *, sort=False, dropna=True):
    """Count each distinct key, or sum its weights. It is `bincount` for any keys.

    Parameters
    ----------
    keys, sort, dropna
        As in `factorize`. So `sort` is by key, and not by count.
    weights : array_like
        As in `bincount`.

    Returns
    -------
    uniques : ndarray, or a tuple of them for a tuple of keys
    counts : ndarray

    Examples
    --------
    >>> value_counts([10**12, -5, 10**12])
    (array([1000000000000,            -5]), array([2, 1]))
    >>> value_counts(["b", "a", "b"], [0.5, 1.0, 2.0], sort=True)
    (array(['a', 'b'], dtype='<U1'), array([1. , 2.5]))
    """
    read, names, several = read_argument(keys)
    cdef cnp.ndarray amounts = None if weights is None else as_array(weights, "weights")
    cdef cnp.dtype totals = accumulator_for(amounts)
    uniques, counts = totals_by_key(read, names, sort, dropna, totals, amounts)
    if amounts is not None and totals.kind in b"iu" and may_wrap(amounts, math.prod(read[0].shape)):
        rounded = totals_by_key(read, names, sort, dropna, FLOAT64, amounts)[1]
        lost = has_wrapped(counts, rounded)
        if lost.any():
            key = tuple([each[lost.argmax()] for each in uniques])
            raise OverflowError(
                f"the sum of key {', '.join(map(str, key))} does not fit {totals}; pass weights of "
                "dtype=float")
    return tuple(uniques) if several else uniques[0], counts
