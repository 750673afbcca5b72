"""Arrays over memory that another library owns."""


cdef extern from "numpy/arrayobject.h":
    object PyArray_NewFromDescr(
        type subtype, cnp.dtype dtype, int ndim, const intp* shape, const intp* strides, void* data,
        int flags, void* base)


def array_at(size_t address, shape, steps, cnp.dtype dtype not None, owner, /):
    """A writable array, which keeps `owner` alive. The steps count cells.

    `Tensor.numpy` would leave the tensor unable to be resized, and DLPack has no way for bfloat16.
    """
    cdef intp[MAX_DIMS] lengths, strides
    cdef int d, ndim = <int>min(len(shape), MAX_DIMS)
    for d in range(ndim):
        lengths[d], strides[d] = shape[d], <intp>steps[d] * dtype.itemsize
    if address == 0 and 0 not in shape:
        raise TypeError(f"a {type(owner).__name__} without memory of its own cannot be read")
    Py_INCREF(dtype)  # NumPy steals this reference
    cdef cnp.ndarray array = PyArray_NewFromDescr(
        np.ndarray, dtype, ndim, lengths, &strides[0] if address else <intp*>NULL, <void*>address,
        cnp.NPY_ARRAY_WRITEABLE if address else 0, NULL)
    if address:
        cnp.set_array_base(array, owner)
    return array
