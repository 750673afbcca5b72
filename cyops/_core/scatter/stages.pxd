from cyops._core.base.cyops_pool cimport Turn
from cyops._core.base.decoding cimport Decoder
from cyops._core.base.walking cimport Operand
from cyops._loops.base.support cimport intp
from cyops._loops.base.table cimport Kind, Op, Queues, Transform, apply_loop, direct_loop

# What is done to each value on its way: source (* scale) -> loaded -> transform -> op.
cdef struct Recipe:
    Op op
    Kind product  # the kind that source * scale is rounded to
    Kind loaded
    bint ordered  # float sums must follow the input order
    bint fresh  # the target is the call's own, so an error may leave it half done
    Transform transform
    Kind transformed
    const char* earlier  # an earlier pass's result, C-contiguous like the target
    intp earlier_size
    double identity
    bint skipna

cdef struct Plan:
    Recipe recipe
    Decoder decoder
    Operand target
    Operand source
    Operand scale
    Operand sink  # if set, results go here by entry, and the target only lends its layout
    intp gather_step
    intp planes
    intp group  # planes that share each decoded block
    intp width
    bint far  # the target's rows are worth prefetching
    bint far_source
    intp lead  # see Batch
    bint unstaged  # `apply` reads the source, and any factors, where they lie
    apply_loop apply
    direct_loop direct
    bint far_direct  # as `far`, for the direct loop, which then stays on one thread
    bint decodes_first  # `direct` takes decoded slots, as it cannot read these indices
    double constant[2]

# The part of a plan that one task carries out.
cdef struct Share:
    char* target
    intp first_entry, end_entry
    intp first_plane, end_plane
    intp first_column, end_column
    intp first_slot, end_slot
    Queues* queues  # if set, the entries go here, to be applied later

cdef void run_share(const Plan* plan, const Share* share, Turn* turn) noexcept nogil


cdef inline Recipe plain_recipe(Op op, Kind loaded, bint ordered, bint fresh) noexcept:
    return Recipe(
        op, loaded, loaded, ordered, fresh, Transform.UNCHANGED, loaded, NULL, 0, 0, False)
