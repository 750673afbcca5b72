"""factorize and value_counts: their arguments, and the order and the dtypes of their results."""
cimport cython
cimport numpy as cnp
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from cyops._core.base cimport cyops_pool as pool
from cyops._core.base.arguments cimport allocate, as_array, shape_of
from cyops._core.base.cyops_pool cimport tuning
from cyops._core.base.dtypes cimport array_kind, is_integer, is_time
from cyops._core.bincount.api cimport accumulator_for
from cyops._core.keys.coding cimport Coder, new_coder, renumber
from cyops._core.keys.interning cimport is_missing
from cyops._core.keys.reading cimport as_keys, new_reader
from cyops._loops.base cimport table
from cyops._loops.base.support cimport intp
from cyops._loops.keys.runs cimport squeeze_runs

import numpy as np

from cyops._core.base.errors import about_item
from cyops._core.base.shapes import check_broadcast
from cyops._core.keys.categories import in_dtype
from cyops._core.keys.codebook import CollisionError
from cyops._core.keys.ordering import ascending

cnp.import_array()

cdef enum:
    # With more distinct numbers than one in so many entries, sorting them all is the quicker way
    # to sorted results. The copy is then a fixed multiple of the result.
    ENTRIES_FOR_A_KEY = 24
    FEWEST_HASHED = 4096

cdef cnp.dtype INT64 = np.dtype(np.int64)


def _is_missing(key):
    return is_missing(key)


cdef tuple read_columns(object value, str name):
    """The arrays, and their names."""
    if not isinstance(value, tuple):
        return [as_keys(value, name)], [name]
    if not value:
        raise ValueError(f"{name} is an empty tuple, but must hold at least one array")
    names = [f"{name}[{k}]" for k in range(len(value))]
    arrays = [as_keys(column, own) for column, own in zip(value, names)]
    for array, own in zip(arrays, names):
        if array.shape != arrays[0].shape:
            raise ValueError(
                f"{own} has shape {array.shape}, but must have that of {names[0]}, "
                f"{arrays[0].shape}")
    return arrays, names


cdef cnp.ndarray new_codes(cnp.ndarray keys):
    return allocate(
        keys.ndim, <intp*>keys.shape, INT64, False, "keys has shape {}", shape_of(keys))


cdef Coder learnt(
    list arrays, list names, bint dropna, cnp.ndarray codes, cnp.dtype totals=None, weights=None,
    intp most=INT64_MAX, list others=None, cnp.ndarray other_codes=None
):
    """None if there are over `most` keys. Any `others` are then looked up among them."""
    cdef Coder coder
    cdef intp attempt = 0, none = 0
    while True:
        coder = new_coder(new_reader(arrays, names, dropna, attempt))
        if totals is not None:
            coder.totals = allocate(1, &none, totals, True, None, None)
        try:
            if not coder.learn(codes, weights, most):
                return None
            if others is not None:
                coder.look_up(others, other_codes)
            return coder
        except CollisionError:
            attempt += 1


cdef cnp.ndarray keys_at(cnp.ndarray keys, cnp.ndarray positions):
    if cnp.PyArray_IS_C_CONTIGUOUS(keys):
        return cnp.PyArray_TakeFrom(cnp.PyArray_Ravel(keys, cnp.NPY_CORDER), positions, 0,
                                    <cnp.ndarray>NULL, cnp.NPY_RAISE)
    return keys[np.unravel_index(positions, shape_of(keys))]  # `take` would copy them all


cdef tuple distinct(
    list arrays, list names, bint sort, bint dropna, cnp.ndarray codes, cnp.dtype totals, weights,
    intp most
):
    """A list of the uniques, any totals, the first positions and any order to take those in.

    None if there are over `most` keys.
    """
    cdef Coder coder = learnt(arrays, names, dropna, codes, totals, weights, most)
    cdef cnp.ndarray order, ranks
    cdef intp k
    if coder is None:
        return None
    firsts = coder.firsts()
    sums = None if totals is None else coder.totals[:len(firsts)]
    coder = None  # and with it the table
    uniques = [keys_at(array, firsts) for array in arrays]
    if not sort:
        return uniques, None if sums is None else sums.copy(), firsts, None
    order = ascending(uniques, names, _is_missing)
    if codes is not None:
        ranks = new_codes(order)
        for k in range(order.shape[0]):
            (<intp*>ranks.data)[(<intp*>order.data)[k]] = k
        renumber(codes, ranks)
    uniques = [keys_at(each, order) for each in uniques]
    return uniques, None if sums is None else keys_at(sums, order), firsts, order


cdef bint ascends(values) except -1:
    return (values[:len(values) - 1] <= values[1:]).all()


cdef tuple from_runs(cnp.ndarray keys, bint sort, bint dropna, cnp.ndarray codes):
    """A list of the uniques, and their counts unless there are codes to write.

    None if they are to be in order of first appearance, and that is not ascending.
    """
    cdef cnp.ndarray order = None, values = cnp.PyArray_Flatten(keys, cnp.NPY_CORDER)
    cdef bint floats = keys.descr.kind == c"f", coding = codes is not None
    cdef intp n = 0, count = values.shape[0], present = count, size = cnp.PyArray_ITEMSIZE(keys)
    cdef cnp.ndarray out = codes if coding else new_codes(values)
    if not sort:
        if not ascends(values):
            return None
    elif coding:
        order = cnp.PyArray_ArgSort(values, 0, cnp.NPY_QUICKSORT)
        values = keys_at(values, order)
    else:
        cnp.PyArray_Sort(values, 0, cnp.NPY_QUICKSORT)
    pool.note(pool.BY_SORTING)
    last = values[count - 1]
    if last != last:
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
    return own if length == own.shape[0] else own[:length].copy()


cdef bint suits_runs(cnp.ndarray keys, bint sort) except -1:
    """Whether these are numbers that must be sorted anyway, or that seem to be so already."""
    cdef intp count = cnp.PyArray_SIZE(keys)
    if not (count and tuning.strategy in (pool.FREE, pool.BY_SORTING) and (
            is_integer(array_kind(keys)) or array_kind(keys) in (table.F32, table.F64)
            or is_time(keys.descr))):
        return False
    return sort or count >= FEWEST_HASHED and ascends(keys.flat[::count // 32])


cdef tuple distinct_by_any_means(
    list arrays, list names, bint sort, bint dropna, cnp.ndarray codes
):
    """A list of the uniques, and their counts unless there are codes to write."""
    cdef cnp.ndarray keys = arrays[0]
    cdef intp count = cnp.PyArray_SIZE(keys)
    cdef cnp.dtype totals = INT64 if codes is None else None
    found = None
    if len(arrays) == 1 and suits_runs(keys, sort):
        if count >= (FEWEST_HASHED if codes is None else FEWEST_HASHED // 16) and (
                tuning.strategy == pool.FREE):
            found = distinct(
                arrays, names, sort, dropna, codes, totals, None, count // ENTRIES_FOR_A_KEY)
        found = found or from_runs(keys, sort, dropna, codes)
    return (found or distinct(arrays, names, sort, dropna, codes, totals, None, INT64_MAX))[:2]


cdef object flat_weights(cnp.ndarray weights, tuple shape):
    """Something whose slices are the weights of those entries."""
    flat = weights
    if shape_of(weights) != shape:
        check_broadcast("weights", shape_of(weights), shape)
        flat = np.broadcast_to(weights, shape)
    viewable = flat.ndim <= 1 or flat.flags.c_contiguous or weights.size == 1
    return flat.reshape(-1) if viewable else flat.flat


cdef int require_distinct(list categories, list names) except -1:
    cdef cnp.ndarray codes = new_codes(categories[0])
    firsts = learnt(categories, names, False, codes).firsts()
    if len(firsts) < len(codes):
        k = np.flatnonzero(codes != np.arange(len(codes)))[0]
        raise about_item(
            ValueError, "categories", (k,),
            f"repeats the one at {codes[k]}, but they must be distinct")
    return 0


cdef list encode(list arrays, list names, object given, bint dropna, cnp.ndarray codes):
    """Returns the categories."""
    categories, own_names = read_columns(given, "categories")
    if categories[0].ndim != 1:
        raise ValueError(f"{own_names[0]} has shape {categories[0].shape}, but must have one axis")
    # An error in hashing must name its own argument.
    if not codes.size or any([array.dtype == object for array in arrays]):
        require_distinct(categories, own_names)
    if codes.size:  # a bare [] has no dtype to speak of
        casts = [in_dtype(column, array.dtype, name, _is_missing)
                 for column, array, name in zip(categories, arrays, own_names)]
        usable = np.logical_and.reduce([exact for _, exact in casts]).nonzero()[0]
        known = [cast if len(usable) == len(cast) else cast[usable] for cast, _ in casts]
        firsts = learnt(known, names, dropna, None, None, None, INT64_MAX, arrays, codes).firsts()
        if len(firsts) < len(categories[0]):
            require_distinct(categories, own_names)
            renumber(codes, usable[firsts])
    return [column.copy() for column in categories]


def read_key_array(value, str name, /):
    return as_keys(value, name)


def unique_parts(list arrays, bint sort, bint index, bint inverse, bint counts, /):
    """For `np.unique`: a list of the uniques, and the three arrays that it may be asked for.

    `index` needs `sort`.
    """
    arrays, names = read_columns(tuple(arrays) if len(arrays) > 1 else arrays[0], "ar")
    codes = new_codes(arrays[0]) if inverse else None
    if sort and not index and not (inverse and counts):
        uniques, totals = distinct_by_any_means(arrays, names, sort, False, codes)
        return uniques, None, codes, totals
    uniques, totals, firsts, order = distinct(
        arrays, names, sort, False, codes, INT64 if counts else None, None, INT64_MAX)
    return uniques, keys_at(firsts, order) if index else None, codes, totals


@cython.binding(True)
def factorize(keys, *, sort=False, dropna=True, categories=None):
    """Number the distinct keys, so that ``uniques[codes]`` gives the keys back.

    -0.0 equals 0.0. NaN, NaT, None and pandas' NA are missing.

    Parameters
    ----------
    keys : array_like or tuple of array_like
        Integers, bool, floats, times, strings or hashable objects. A tuple holds several keys of
        one shape, which are taken together.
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
        It has the shape of the keys. Pass it on with ``ignore=-1``.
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
    arrays, names = read_columns(keys, "keys")
    codes = new_codes(arrays[0])
    if categories is None:
        uniques = distinct_by_any_means(arrays, names, sort, dropna, codes)[0]
    elif not isinstance(keys, tuple):
        categories = list(categories) if isinstance(categories, tuple) else categories
        uniques = encode(arrays, names, categories, dropna, codes)
    elif isinstance(categories, tuple) and len(categories) == len(keys):
        uniques = encode(arrays, names, categories, dropna, codes)
    else:
        raise (ValueError if isinstance(categories, tuple) else TypeError)(
            f"keys is a tuple of {len(keys)}, so categories must be a tuple of as many arrays")
    return codes, tuple(uniques) if isinstance(keys, tuple) else uniques[0]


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
    arrays, names = read_columns(keys, "keys")
    if weights is None:
        uniques, counts = distinct_by_any_means(arrays, names, sort, dropna, None)
    else:
        amounts = as_array(weights, "weights")
        uniques, counts = distinct(arrays, names, sort, dropna, None, accumulator_for(amounts),
                                   flat_weights(amounts, arrays[0].shape), INT64_MAX)[:2]
    return tuple(uniques) if isinstance(keys, tuple) else uniques[0], counts
