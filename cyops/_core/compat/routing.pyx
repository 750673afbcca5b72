"""Sends each call to the kernels or to NumPy, in so little time that small calls can bear it."""

cdef object watcher = None  # while a patch records, it gets every call


cdef intp count_entries(object value) except -1:
    """An estimate, which takes a list's items to be like its first."""
    cdef intp count = 1
    for _ in range(2):
        if type(value) is list or type(value) is tuple:
            count *= len(value)
            value = value[0] if count else 0
    if cnp.PyArray_Check(value):
        return count * cnp.PyArray_SIZE(<cnp.ndarray>value)
    if isinstance(value, (int, float, str, numpy_scalar)):
        return count
    pandas = sys.modules.get("pandas")
    sized = (range, getattr(pandas, "Series", range), getattr(pandas, "Index", range))
    return count * len(value) if isinstance(value, sized) else INT64_MAX


@cython.final
cdef class Route:
    """`ours` has a NumPy function's signature. It gives the result, or as a str why it cannot.

    It is not tried where the argument at `place` has less than the `fewest` entries.
    """
    cdef readonly object ours
    cdef public intp fewest
    cdef intp place

    def __init__(self, ours, fewest=0, place=0):
        self.ours, self.fewest, self.place = ours, fewest, place

    cpdef attempt(self, tuple args, dict kwargs):
        if self.fewest and self.place < len(args) and count_entries(args[self.place]) < self.fewest:
            return "the input is small"
        return PyObject_Call(self.ours, args, kwargs)


@cython.final
cdef class Detour:
    """What a patched function calls. `numpys` is NumPy's own code for it."""
    cdef readonly str name
    cdef readonly Route route
    cdef readonly object numpys

    def __init__(self, name, route, numpys):
        self.name, self.route, self.numpys = name, route, numpys

    cpdef run(self, tuple args, dict kwargs):
        found = self.route.attempt(args, kwargs)
        return PyObject_Call(self.numpys, args, kwargs) if type(found) is str else found

    cdef object take(self, tuple args, dict kwargs):
        return self.run(args, kwargs) if watcher is None else watcher(self, args, kwargs)

    def call(self, *args, **kwargs):
        return self.take(args, kwargs)


def watch_with(function, /):
    global watcher
    watcher = function
