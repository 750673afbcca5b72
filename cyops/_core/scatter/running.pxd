# What the tasks of a walk have in common while it runs.
cdef struct Schedule:
    const Walk* walk
    Sharing sharing
    char* copies  # without them, every part of the entries has the caller's target
    intp copy_step
    Task clear  # if set, it starts the copy of that number
    const char* identity
    apply_loop merge

cdef void begin_schedule(Schedule* schedule, const Walk* walk, Sharing sharing) noexcept
cdef cnp.ndarray make_copies(Schedule* schedule)
cdef int run_schedule(Schedule* schedule) except -1
cdef int scatter_into(
    const Recipe* recipe, cnp.ndarray target, int axis, Indices indices,
    cnp.ndarray source, str source_name, cnp.ndarray scale) except -1
