cdef enum:
    STAGED = 512  # elements of 16 bytes that a buffer holds

# What is done to each value on its way: source (* scale) -> loaded -> op.
cdef struct Recipe:
    Op op
    Kind product  # the kind that source * scale is rounded to
    Kind loaded
    bint ordered  # float sums must follow the input order
    bint fresh  # the target is the call's own, so an error may leave it half done
    OverflowCheck* overflow  # if set, it sees every value that is loaded

# How each thread goes through its entries.
cdef struct LoopChoice:
    direct_loop direct  # checks and applies in one pass; NULL if the stages do
    bint decodes_first  # `direct` takes decoded slots, as it cannot read these indices
    apply_loop apply  # the last of the stages
    Path method  # that it has: streaming, runs, or else FREE
    bint unstaged  # `apply` reads the source, and any factors, where they lie
    bint crossing  # an entry goes through a run of planes, and not a block through each plane
    intp group  # planes that one decoded block serves
    bint far  # the target's rows are worth prefetching
    bint far_direct  # the same for the direct loop, which then stays on one thread
    bint far_source
    intp prefetch_distance  # see Batch

# A call's arrays, seen as entries, rows and planes. It is all that the threads read.
cdef struct Walk:
    Recipe recipe
    Decoder decoder
    Operand target
    Operand source
    Operand scale
    Operand sink  # if set, it gets a result for each entry
    intp gather_step
    intp planes
    intp width  # cells in a row
    LoopChoice loop
    bint unscreened  # `consume` checks each slot as it reads it, so indices can serve as slots
    # What takes each decoded block, in each plane. A scatter has `apply_block`.
    void (*consume)(const Walk*, const Partition*, Block*, intp, Worker*) noexcept nogil
    const void* consumer  # what `consume` needs beyond the walk
    double constant[2]  # a lone update, once it is converted

# The part of a walk that one task carries out.
cdef struct Partition:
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

cdef void pick_operands(const Walk* walk, Block* block) noexcept nogil
cdef const char* load(
    const Operand* operand, const Picked* picked, const Patch* patch, Kind kind,
    void* buffer, void* spare, bint writable) noexcept nogil
cdef const char* load_product(
    const Walk* walk, Block* block, const Patch* patch, Kind product, Kind loaded) noexcept nogil
cdef void run_partition(const Walk* walk, const Partition* partition, Worker* worker) noexcept nogil


cdef inline Recipe plain_recipe(Op op, Kind loaded, bint ordered, bint fresh) noexcept:
    return Recipe(op, loaded, loaded, ordered, fresh, NULL)


cdef inline Rows rows_of(const Operand* operand, Rows rows, const Patch* patch) noexcept nogil:
    rows.data += offset_of(&operand.planes, patch.plane) + patch.column * operand.column_step
    rows.picks += patch.first
    rows.reach = max(rows.reach - patch.first, 0)
    return rows


cdef inline Rows packed_rows(const void* data, intp row_size) noexcept nogil:
    return Rows(<char*>data, counting_numbers, row_size, 0)
