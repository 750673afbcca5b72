"""Diverts `np.bincount` and `ufunc.at`, which are written in C.

Each has a definition with a pointer to its code. With that pointer swapped, the function stays the
same object, so Numba, astropy, pickle and any earlier import all still know it.
"""

cdef extern from "Python.h":
    ctypedef struct PyMethodDef:
        PyCFunction ml_meth
        int ml_flags
    ctypedef struct PyCFunctionObject:
        PyMethodDef* m_ml
        PyObject* m_self
    const int METH_VARARGS, METH_FASTCALL, METH_KEYWORDS
    object PyCFunction_New(PyMethodDef* definition, PyObject* owner)
    object PyDescr_NewMethod(type owner, PyMethodDef* definition)


@cython.final
cdef class Builtin:
    cdef PyMethodDef* definition  # NULL if it is not called as the stand-in expects
    cdef PyMethodDef original
    cdef PyCFunction stand_in
    cdef Detour detour
    cdef readonly object own  # NumPy's code, whether or not the function is diverted

    def divert(self, Detour detour not None):
        """False if that would not be safe."""
        if self.definition:
            self.detour, self.definition.ml_meth = detour, self.stand_in
        return self.definition != NULL

    def restore(self):
        """It keeps the detour, which a call on another thread may be about to take."""
        if self.definition:
            self.definition.ml_meth = self.original.ml_meth


cdef Builtin find_builtin(object function, object otherwise, int flags, void* stand_in):
    cdef Builtin found = Builtin.__new__(Builtin)
    cdef PyCFunctionObject* raw = <PyCFunctionObject*>function
    found.own = otherwise
    if type(function) is BuiltinFunctionType and raw.m_ml.ml_flags == flags:
        found.definition, found.original = raw.m_ml, raw.m_ml[0]
        found.stand_in = <PyCFunction>stand_in
        found.own = (PyDescr_NewMethod(np.ufunc, &found.original) if flags == METH_VARARGS
                     else PyCFunction_New(&found.original, raw.m_self))
        Py_INCREF(found)  # `own` points into it
    return found


cdef object call_at(object ufunc, tuple args):
    return (<Builtin>AT).detour.take((ufunc,) + args, {})


cdef object call_bincount(PyObject* module, PyObject** values, Py_ssize_t count, PyObject* names):
    cdef Py_ssize_t k
    args, kwargs = tuple([<object>values[k] for k in range(count)]), {}
    for k in range(len(<tuple>names) if names else 0):
        kwargs[(<tuple>names)[k]] = <object>values[count + k]
    return (<Builtin>BINCOUNT).detour.take(args, kwargs)


AT = find_builtin(np.ufunc.at.__get__(np.add), np.ufunc.at, METH_VARARGS, <void*>call_at)
BINCOUNT = find_builtin(
    unwrap(np.bincount), np.bincount, METH_FASTCALL | METH_KEYWORDS, <void*>call_bincount)
