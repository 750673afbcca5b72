"""factorize and value_counts: their arguments."""
cimport cython
cimport numpy as cnp
from libc.stdint cimport INT64_MAX

from cyops._core.base.arguments cimport as_array, shape_of
from cyops._core.bincount.api cimport accumulator_for
from cyops._core.keys.coding cimport renumber
from cyops._core.keys.reading cimport as_keys
from cyops._core.keys.uniques cimport (
    ascends,
    distinct,
    distinct_by_any_means,
    keys_at,
    learnt,
    new_codes,
    seems_in_order,
)

import numpy as np

from cyops._core.base.errors import about_item
from cyops._core.base.shapes import check_broadcast
from cyops._core.keys.categories import in_dtype

cnp.import_array()

cdef cnp.dtype INT64 = np.dtype(np.int64)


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


cdef object as_times(list arrays, Py_ssize_t k, dtype, str name):
    """Convert objects, since equal times may hash apart. Returns where that changed a value."""
    cdef cnp.ndarray codes = new_codes(arrays[k])
    uniques = keys_at(arrays[k], learnt([arrays[k]], [name], False, codes).firsts())
    times, exact = in_dtype(uniques, dtype, name)
    arrays[k] = times[codes, ...]
    return ~exact[codes]


cdef list encode(list arrays, list names, object given, bint dropna, cnp.ndarray codes):
    """Returns the categories."""
    categories, own_names = read_columns(given, "categories")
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
        firsts = learnt(known, names, dropna, None, None, None, INT64_MAX, arrays, codes).firsts()
        if len(firsts) < len(categories[0]):
            require_distinct(categories, own_names)
            renumber(codes, usable[firsts])
        for stray in strays:
            codes[stray] = -1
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
    keys = arrays[0]
    if len(arrays) == keys.ndim == 1 and seems_in_order(keys) and ascends(keys):
        totals = distinct_by_any_means(arrays, names, sort, False, None)[1]
        firsts = totals.cumsum() - totals
        codes = np.arange(len(totals)).repeat(totals) if inverse else None
        return [keys[firsts]], firsts, codes, totals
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
