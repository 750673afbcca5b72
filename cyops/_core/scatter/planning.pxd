cdef enum:
    MAX_OWNERS = 32  # each scans every index, so more would gain nothing

# How the threads divide a walk. The entries are divided between targets: the caller's, and private
# copies that are merged into it. The work on each is split into parts. A task is one such part.
cdef struct Sharing:
    double cost
    int threads
    intp size  # the bytes of a target
    intp targets
    Path split  # by planes, columns, owners or queues
    intp parts
    intp first_slots[MAX_OWNERS + 1]  # of each owner

cdef LoopChoice grouped_planes(const Walk* walk) noexcept
cdef bint is_source_far(const Walk* walk) noexcept
cdef intp prefetch_distance_for(const Walk* walk, const LoopChoice* loop) noexcept
cdef bint lies_ready(const Walk* walk, Kind loaded) noexcept
cdef bint scales_rows(const Walk* walk, Op scaled, Kind cell) noexcept
cdef double entry_cost(const Walk* walk, const LoopChoice* loop) noexcept
cdef Sharing unshared(const Walk* walk, const LoopChoice* loop, intp size) noexcept
cdef intp count_targets(const Walk* walk, const Sharing* sharing, intp cells, bint exact) noexcept
cdef Sharing with_split(const Walk* walk, const LoopChoice* loop, Sharing sharing) except *
cdef str sharing_text(const Sharing* sharing)
