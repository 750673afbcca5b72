"""Reads the measurements of a call, and settles their nulls, zones and units against the bins.

Where `is_lazy` is given, the values for which it is true are passed on unread.
"""

cdef cnp.ndarray ONLY_FALSE = np.array([0, 0.5])  # the edges of one bin


@cython.final
@cython.no_gc
cdef class Coordinates:
    """The arguments of a histogram, with an item in each list for each dimension."""
    cdef readonly list arrays, bins, ranges, suffixes
    cdef readonly bint several  # x was given as a tuple of them
    cdef readonly bint flagged  # the last one was added, to leave out nulls

    cpdef tuple result(self, counts, edges, axis):
        """The counts and the edges, as the caller asked for them."""
        cdef Py_ssize_t dims = len(self.arrays) - self.flagged
        if self.flagged:
            counts = counts.squeeze(dims + (0 if axis is None else axis % (counts.ndim - dims)))
        return counts, tuple(edges[:dims]) if self.several else edges[0]


cdef tuple read_one(object x, str name, object is_lazy):
    """The values, their nulls if no NaN stands for those, and whether they have a zone."""
    if is_lazy is not None and is_lazy(x):
        return x, None, getattr(getattr(x, "dtype", None), "tz", None) is not None
    cdef cnp.ndarray values = None if is_column(x) else as_array(x, name)
    if isinstance(x, (list, tuple)) and values is not None and values.descr.kind == c"f":
        values = column_reader().lists.unrounded(x, values)
        if values.descr.kind == c"O" and not column_reader().lists.integers_among(values):
            raise ValueError(
                f"{name} holds floats beside an integer that float64 would round; pass an array "
                "of the dtype that you mean")
    if values is not None and values.descr.kind != c"O":
        return values, None, False
    column = column_reader().read_measurements(x if values is None else values, name)
    if not column.is_nullable_integer:
        return as_array(column.filled(), name), None, column.zoned
    nulls = column.nulls()
    # A null takes the value of another entry, so that it leaves the default range as it is.
    return column.filled(column.filled().item(nulls.argmin())), nulls, False


cdef int check_units(object x, str name, object bins, str bins_name, object is_lazy) except -1:
    if is_lazy is not None:  # `_meta` has the type of Dask's chunks
        require_same_units(getattr(x, "_meta", None), name, bins, bins_name)
    return require_same_units(x, name, bins, bins_name)


cpdef tuple read_measured(object x, object edges, object is_lazy):
    """For `bucketize`: the values, any nulls, and the edges."""
    check_units(x, "x", edges, "edges", is_lazy)
    values, nulls, zoned = read_one(x, "x", is_lazy)
    return values, nulls, as_edges(edges, "edges", zoned)


cdef bint is_nested(object value) except -1:
    if not (isinstance(value, (list, tuple)) or cnp.PyArray_Check(value) and value.ndim):
        return False
    return any([item is None or is_column(item) or np.ndim(item) > 0 for item in value])


cdef bint is_one_point(tuple x, object bins, object ranges) except -1:
    """Whether the bins or the ranges say that these scalars are coordinates, and not entries."""
    if is_nested(ranges) or is_nested(bins):
        return True
    if not isinstance(bins, (list, tuple)) or len(bins) != len(x):
        return False
    if not all([isinstance(each, (int, np.integer)) and each > 0 for each in bins]):
        return False
    could_be_edges = len(bins) > 1 and all([a < b for a, b in zip(bins, bins[1:])])
    return isinstance(bins, tuple) or not could_be_edges


cdef list one_for_each(object value, str name, Py_ssize_t count):
    if not isinstance(value, (list, tuple)) and is_column(value):
        value = as_array(value, name)
    if value is None or name == "bins" and not np.iterable(value):
        return [value] * count
    if not np.iterable(value) or len(value) != count:
        raise ValueError(f"x has {count} coordinates, so {name} must have an item for each")
    return list(value)


cdef bint are_coordinates(object x, object bins, object ranges) except -1:
    if not isinstance(x, tuple):
        return False
    if not x:
        raise ValueError("x is an empty tuple, but must hold at least one coordinate")
    if cnp.PyArray_CheckExact(x[0]) or not column_reader().lists.are_scalars(x):
        return True
    return is_one_point(tuple(x), bins, ranges)


cpdef Coordinates read_coordinates(object x, object bins, object ranges, object is_lazy):
    cdef Coordinates read = Coordinates.__new__(Coordinates)
    cdef Py_ssize_t d
    read.several = are_coordinates(x, bins, ranges)
    if read.several:
        read.arrays, read.suffixes = list(x), [f"[{d}]" for d in range(len(x))]
        read.bins = one_for_each(bins, "bins", len(x))
        read.ranges = one_for_each(ranges, "range", len(x))
    else:
        read.arrays, read.bins, read.ranges, read.suffixes = [x], [bins], [ranges], [""]
    skipped = None
    for d in range(len(read.arrays)):
        given, suffix = read.arrays[d], read.suffixes[d]
        if not cnp.PyArray_CheckExact(given):
            check_units(given, "x" + suffix, read.bins[d], "bins" + suffix, is_lazy)
            check_units(given, "x" + suffix, read.ranges[d], "range" + suffix, is_lazy)
        read.arrays[d], nulls, zoned = read_one(given, "x" + suffix, is_lazy)
        if zoned:
            read.bins[d] = as_edges(read.bins[d], "bins" + suffix, True)
        if nulls is not None:
            skipped = nulls if skipped is None else skipped | nulls
    if skipped is not None:  # one more coordinate, which puts them outside its only bin
        read.arrays.append(skipped)
        read.bins.append(ONLY_FALSE)
        read.ranges.append(None)
        read.suffixes.append("")
        read.flagged = True
    return read
