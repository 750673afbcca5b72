"""A bfloat16 dtype that only stores and casts, so that tensors need no other package.

The kernels know a dtype of this name, as they know that of ml_dtypes.
"""


cdef extern from "numpy/arrayobject.h":
    ctypedef struct PyArray_ArrFuncs:
        void* getitem
        void* setitem
        void* copyswap
    ctypedef struct PyArray_DescrProto:
        PyTypeObject* typeobj
        char kind, type, byteorder, flags
        int elsize, alignment
        PyArray_ArrFuncs* f
    PyTypeObject PyArrayDescr_Type
    const int NPY_USE_GETITEM, NPY_USE_SETITEM, NPY_NEEDS_PYAPI
    void Py_SET_TYPE(PyObject* instance, PyTypeObject* type)
    void Py_SET_REFCNT(PyObject* instance, intp count)
    void PyArray_InitArrFuncs(PyArray_ArrFuncs* functions)
    int PyArray_RegisterDataType(PyArray_DescrProto* prototype) except -1
    int PyArray_RegisterCastFunc(cnp.dtype source, int target, void* cast) except -1
    int PyArray_RegisterCanCast(cnp.dtype source, int target, cnp.NPY_SCALARKIND kind) except -1

cdef PyArray_ArrFuncs functions
cdef PyArray_DescrProto prototype
cdef object scalar_type = type("bfloat16", (np.generic,), {"__module__": __name__})


cdef object get_item(void* item, void* array):
    cdef double value
    loops.convert[<int>Kind.BF16][<int>Kind.F64](&value, item, 1)
    return value


cdef int set_item(object given, void* item, void* array) except -1:
    cdef double value = given
    loops.convert[<int>Kind.F64][<int>Kind.BF16](item, &value, 1)
    return 0


cdef void copy_item(void* target, void* source, int swap, void* array) noexcept nogil:
    """Nothing here makes an array in the other byte order."""
    if source:
        memcpy(target, source, 2)


cdef void cast(char* source, char* target, intp count, void* sources, void* targets) noexcept:
    """By way of float64. NumPy passes two arrays that have the dtypes."""
    cdef double[BLOCK] wide
    cdef Kind before = array_kind(<cnp.ndarray>sources), after = array_kind(<cnp.ndarray>targets)
    cdef intp start, n
    for start in range(0, count, BLOCK):
        n = min(count - start, <intp>BLOCK)
        loops.convert[<int>before][<int>Kind.F64](wide, source + start * size_of(before), n)
        loops.convert[<int>Kind.F64][<int>after](target + start * size_of(after), wide, n)


cdef cnp.dtype register():
    PyArray_InitArrFuncs(&functions)
    functions.getitem, functions.setitem = <void*>get_item, <void*>set_item
    functions.copyswap = <void*>copy_item
    Py_SET_TYPE(<PyObject*>&prototype, &PyArrayDescr_Type)
    Py_SET_REFCNT(<PyObject*>&prototype, 1)
    prototype.typeobj, prototype.f = <PyTypeObject*>scalar_type, &functions
    prototype.kind, prototype.type, prototype.byteorder = c"V", c"E", c"="
    prototype.flags = NPY_USE_GETITEM | NPY_USE_SETITEM | NPY_NEEDS_PYAPI
    prototype.elsize = prototype.alignment = 2
    cdef cnp.dtype dtype = cnp.PyArray_DescrFromType(PyArray_RegisterDataType(&prototype))
    for letter in "?bBhHiIlLqQefd":
        PyArray_RegisterCastFunc(np.dtype(letter), dtype.type_num, <void*>cast)
    for letter in "efdFD":
        PyArray_RegisterCastFunc(dtype, np.dtype(letter).num, <void*>cast)
    for letter in "fdFD":
        PyArray_RegisterCanCast(dtype, np.dtype(letter).num, cnp.NPY_NOSCALAR)
    for letter in "?bB":
        PyArray_RegisterCanCast(np.dtype(letter), dtype.type_num, cnp.NPY_NOSCALAR)
    return dtype


BFLOAT16 = register()
