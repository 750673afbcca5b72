"""What other types carry beside their values, and `np.asarray` would drop: nulls, masks, units."""

cdef str MASK_LOST = "a masked array, whose mask would be lost"
cdef tuple DLPACK_HOSTS = (1, 3, 11)  # the CPU, and CUDA's and ROCm's pinned memory
cdef object reader = None


cdef inline bint is_builtin(object value) noexcept:
    return value is None or isinstance(value, (list, tuple, int, float, str, numpy_scalar))


cdef inline bint has_rows(object items) except -1:
    """Only the first is looked at, so that a long list of numbers is not read twice."""
    first = items[0]
    if isinstance(first, (list, tuple)):
        return first is not items
    return not is_builtin(first) and getattr(first, "ndim", 1) != 0


cpdef bint is_column(object value) except -1:
    """Whether it is a column or a frame, of pandas or with Arrow's PyCapsule interface.

    A list with columns as its rows counts too.
    """
    if isinstance(value, (list, tuple)):
        return len(value) > 0 and has_rows(value) and any(map(is_column, value))
    if isinstance(value, ndarray) or is_builtin(value):
        return False
    pandas = sys.modules.get("pandas")
    if hasattr(type(value), "isna") and pandas is not None and isinstance(value, (
            pandas.Series, pandas.Index, pandas.DataFrame, pandas.api.extensions.ExtensionArray)):
        return True
    # A labelled array with a NumPy dtype may export its labels too, as more columns.
    return (hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")) and not (
        hasattr(value, "__array__") and isinstance(getattr(value, "dtype", None), cnp.dtype))


cdef object column_reader():
    """It is loaded on first use, since it builds on this family."""
    global reader
    if reader is None:
        import cyops._core.columns.reader
        reader = cyops._core.columns.reader
    return reader


cpdef bint is_missing(object key) except -1:
    if type(key) is str or type(key) is int:
        return False
    if key is None or key is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    unequal = key != key
    return unequal is True or unequal is np.True_


cdef object mask_of(object value):
    """None if it has none. A field of a record array may have that name too."""
    if type(value) is ndarray or isinstance(value, ndarray) and not hasattr(type(value), "mask"):
        return None
    mask = getattr(value, "mask", None)
    return mask if isinstance(mask, (ndarray, np.bool)) else None


cdef bint hides_values(object value, int ndim) except -1:
    """Whether what NumPy read as `ndim` axes has masked values, at any level of its sequences."""
    if hasattr(value, "__array__"):
        mask = mask_of(value)
        mask = mask_of(np.asanyarray(value)) if mask is None else mask
        return mask is not None and b"\1" in mask.tobytes()
    if ndim == 0 or PyObject_CheckBuffer(value) or not PySequence_Check(value) or not len(value):
        return False
    for item in () if ndim == 1 and is_builtin(value[0]) else value:
        if hides_values(item, ndim - 1):
            return True
    return False


cpdef int refuse_hidden(object value, cnp.ndarray read, str name) except -1:
    """Refuse a value from which NumPy has read an array, and dropped a mask that mattered."""
    if hasattr(value, "__array__"):
        value = read
    if type(value) is not ndarray and hides_values(value, read.ndim):
        raise TypeError(f"{name} holds {MASK_LOST}; pass its .filled(...)")
    return 0


cdef bint is_on_gpu(object value) except -1:
    if hasattr(value, "__dlpack_device__"):
        try:
            return value.__dlpack_device__()[0] not in DLPACK_HOSTS
        except (BufferError, TypeError):  # JAX for a sharded array, Arrow for one of bools
            return False
    return hasattr(value, "__cuda_array_interface__")


cpdef int refuse_foreign(object value, str name, bint written) except -1:
    """Refuse a masked array, and one on a GPU."""
    if mask_of(value) is not None:
        shared = ".unmasked" if hasattr(value, "unmasked") else ".data"
        advice = f"{shared}, which shares its memory" if written else ".filled(...)"
        raise TypeError(f"{name} is {MASK_LOST}; pass its {advice}")
    if is_on_gpu(value):
        raise TypeError(
            f"{name} is on a GPU, but this function needs host memory; pass a copy, from .get() in "
            "CuPy, .cpu() in PyTorch or jax.device_get, or use cyops.torch")
    return 0


cdef object own_unit(object value):
    """A quantity is a subclass of ndarray or has a magnitude. Others use these names for text."""
    if type(value) is ndarray or is_builtin(value):
        return None
    if value.dtype.names if isinstance(value, ndarray) else not hasattr(type(value), "magnitude"):
        return None
    unit = getattr(value, "unit", None)
    unit = getattr(value, "units", None) if unit is None else unit
    return None if isinstance(unit, str) else unit


cdef object unit_of(object value):
    """That of a quantity, or of one at either end of a list. None for anything else."""
    if not isinstance(value, (list, tuple)):
        return own_unit(value)
    for end in 0, -1:
        item = value
        for _ in range(cnp.NPY_MAXDIMS):
            if not (isinstance(item, (list, tuple)) and item):
                break
            item = item[len(item) - 1 if end else 0]
        if own_unit(item) is not None:
            return own_unit(item)
    return None


cdef int require_unit(object needed, str owner, object unit, str name) except -1:
    """A plain number is taken to be in the unit of a quantity that it meets."""
    if needed is not None and unit is not None and not (unit == needed):
        raise TypeError(
            f"{name} is in '{unit}', but {owner} is in '{needed}'; convert one to the unit of the "
            "other")
    return 0


cdef int require_units_of_updates(
    object target, object updates, object scale, bint factors
) except -1:
    """`factors` multiply or divide the target, so they may also be pure numbers."""
    unit, scale_unit = unit_of(updates), unit_of(scale)
    if scale_unit is not None:
        unit = scale_unit if unit is None else unit * scale_unit
    if factors and str(unit) in ("", "dimensionless"):
        return 0
    return require_unit(
        unit_of(target), "target", unit, "updates" if scale_unit is None else "updates * scale")


cpdef int require_same_units(object first, str first_name, object second, str name) except -1:
    needed = unit_of(first)
    return 0 if needed is None else require_unit(needed, first_name, unit_of(second), name)


cdef object magnitudes(object value, object unit, str name):
    """Lists of quantities without their unit, which must be this one."""
    if isinstance(value, (list, tuple)):
        return [magnitudes(item, unit, name) for item in value]
    require_unit(unit, "another", own_unit(value), f"an item of {name}")
    return value if own_unit(value) is None else np.asarray(getattr(value, "magnitude", value))


cdef cnp.ndarray from_other_type(object value, str name):
    """Anything but a plain ndarray, as values."""
    if is_column(value):
        return column_reader().read_values(value, name)
    unit = unit_of(value) if isinstance(value, (list, tuple)) else None
    if not is_builtin(value):
        refuse_foreign(value, name, False)
    cdef cnp.ndarray array
    try:
        array = cnp.PyArray_FROM_O(value if unit is None else magnitudes(value, unit, name))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name} cannot be read as an array: {error}") from None
    refuse_hidden(value, array, name)
    if array.descr.kind in b"Mm" and array.ndim and not hasattr(value, "__array__"):
        column_reader().times.check_list(value, array, name)
    if type(array) is ndarray:
        return array
    return cnp.PyArray_FROM_OF(array, cnp.NPY_ARRAY_ENSUREARRAY)
