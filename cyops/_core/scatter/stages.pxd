from cyops._core.base.cyops_pool cimport Turn
from cyops._core.base.decoding cimport Decoder
from cyops._core.base.overflow cimport Watch
from cyops._core.base.walking cimport Operand, offset_of
from cyops._loops.base.fetching cimport FAR_ROWS
from cyops._loops.base.support cimport intp, magnitude
from cyops._loops.base.table cimport (
    BLOCK,
    Kind,
    Op,
    Queues,
    Rows,
    apply_loop,
    counting_numbers,
    direct_loop,
)


cdef enum:
    STAGED = 512  # elements of 16 bytes that a buffer holds

# What is done to each value on its way: source (* scale) -> loaded -> op.
cdef struct Recipe:
    Op op
    Kind product  # the kind that source * scale is rounded to
    Kind loaded
    bint ordered  # float sums must follow the input order
    bint fresh  # the target is the call's own, so an error may leave it half done
    Watch* watch  # if set, it sees every value that is loaded

cdef struct Plan:
    Recipe recipe
    Decoder decoder
    Operand target
    Operand source
    Operand scale
    Operand sink  # if set, it gets a result for each entry
    intp gather_step
    intp planes
    intp group  # planes that share each decoded block
    intp width
    bint crossing  # an entry goes through a run of planes, and not a block through each plane
    bint far  # the target's rows are worth prefetching
    bint far_source
    intp lead  # see Batch
    bint unstaged  # `apply` reads the source, and any factors, where they lie
    bint unscreened  # `consume` checks each slot as it reads it, so indices can serve as slots
    # What takes each decoded block, in each plane. A scatter has `apply_block`.
    void (*consume)(const Plan*, const Share*, Block*, intp, Turn*) noexcept nogil
    const void* consumer  # what `consume` needs beyond the plan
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
    char* items  # where a sort places them

# Where an operand's rows are for the kept entries of a block, relative to its plane.
cdef struct Picked:
    intp offsets[BLOCK + FAR_ROWS]  # gathered ones may run on into the next block
    Rows rows
    bint consecutive
    intp start  # if they are all the entries of a matrix from some place on, that place; else -1

# The arrays come first, so that no vector straddles two lines.
cdef struct Block:
    double buffers[3][2 * STAGED]
    intp slots[BLOCK]
    intp positions[BLOCK]
    Picked source, scale, sink
    intp start, size  # the entries that were decoded
    intp count  # those that were kept
    const intp* kept
    const intp* picks  # the slots, or the unscreened indices
    const char* upcoming  # see Batch
    intp upcoming_step
    Rows target  # relative to the plane

# A rectangle of a block: some of its kept entries, and some columns of one plane.
cdef struct Patch:
    intp plane
    intp first, count
    intp column, width

cdef void pick_operands(const Plan* plan, Block* block) noexcept nogil
cdef const char* load(
    const Operand* operand, const Picked* picked, const Patch* patch, Kind kind,
    void* buffer, void* spare, bint writable) noexcept nogil
cdef const char* load_product(
    const Plan* plan, Block* block, const Patch* patch, Kind product, Kind loaded) noexcept nogil
cdef void apply_block(
    const Plan* plan, const Share* share, Block* block, intp plane, Turn* turn) noexcept nogil
cdef void run_share(const Plan* plan, const Share* share, Turn* turn) noexcept nogil


cdef inline Recipe plain_recipe(Op op, Kind loaded, bint ordered, bint fresh) noexcept:
    return Recipe(op, loaded, loaded, ordered, fresh, NULL)


cdef inline intp entry_step_of(const Plan* plan) noexcept nogil:
    """The bytes between neighbouring rows of the source, in either direction."""
    return magnitude(plan.gather_step if plan.decoder.gathering
                     else plan.source.entries.strides[plan.source.entries.ndim - 1])


cdef inline Rows rows_of(const Operand* operand, Rows rows, const Patch* patch) noexcept nogil:
    rows.data += offset_of(&operand.planes, patch.plane) + patch.column * operand.column_step
    rows.picks += patch.first
    rows.reach = max(rows.reach - patch.first, 0)
    return rows


cdef inline Rows packed_rows(const void* data, intp row_size) noexcept nogil:
    return Rows(<char*>data, counting_numbers, row_size, 0)
