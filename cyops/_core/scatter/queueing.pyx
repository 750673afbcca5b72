"""Scatters narrow rows into a large target by way of queues, one for each stretch of the target.

In each round, every thread sorts its share of the entries into queues of its own. Then each stretch
takes its queues in the threads' order, which is the input's. So an index is decoded only once, and
a stretch stays in the cache while it is written.
"""

cdef enum:
    WIDEST_ROW = 32  # bytes; wider rows cost more to copy than their misses do
    STRETCH_BYTES = 256 << 10  # half of a small L2
    MOST_STRETCHES = 512  # the tails of the queues must stay in the cache too
    CHUNK_BYTES = 8192  # a block of the smallest records
    LEAST_ROUND_BYTES = 256 << 10  # of records, for each thread
    MOST_ROUND_BYTES = 10 << 20  # with the unfilled chunks, under 16 MB of scratch for a thread
    FEWEST_ROUNDS = 4  # so that the queues stay well below the size of the input

cdef struct Rounds:
    const Walk* walk
    apply_loop apply  # the walk's own may expect factors
    Queues shape  # all but the pointers
    intp stretches
    int threads
    char* memory  # for each thread, the tails and then the chunks
    intp memory_step
    intp chunks_offset
    intp entries  # in a round
    intp start, end


cdef bint can_queue(const Walk* walk) noexcept:
    return (walk.consume == apply_block and walk.planes == 1
            and walk.width * size_of(walk.recipe.loaded) <= WIDEST_ROW
            and 0 < walk.decoder.slots <= UINT32_MAX)


cdef void fill_queues(void* context, intp part, Worker* worker) noexcept nogil:
    cdef Rounds* rounds = <Rounds*>context
    cdef const Walk* walk = rounds.walk
    cdef Queues queues = rounds.shape
    cdef intp stretch, count = rounds.end - rounds.start
    queues.tails = <Tail*>(rounds.memory + part * rounds.memory_step)
    queues.unused = <char*>queues.tails + rounds.chunks_offset
    for stretch in range(rounds.stretches):
        queues.tails[stretch] = Tail(
            queues.unused, queues.unused + queues.chunk_records * queues.record_size)
        queues.unused += queues.chunk_step
    cdef Partition partition = Partition(
        walk.target.data, rounds.start + cut(count, part, rounds.threads),
        rounds.start + cut(count, part + 1, rounds.threads), 0, 1, 0, walk.width,
        0, walk.decoder.slots, &queues, NULL)
    run_partition(walk, &partition, worker)


cdef void apply_chunk(const Rounds* rounds, char* chunk, intp count) noexcept nogil:
    cdef const Walk* walk = rounds.walk
    cdef intp[BLOCK] slots
    cdef intp i, record_size = rounds.shape.record_size
    cdef uint32_t slot
    for i in range(count):
        memcpy(&slot, chunk + i * record_size, sizeof(slot))
        slots[i] = slot
    cdef Batch batch = plain_batch(
        Rows(walk.target.data + walk.decoder.origin, &slots[0], walk.decoder.unit, count),
        Rows(chunk + rounds.shape.row_offset, counting_numbers, record_size, 0), count, walk.width)
    loops.fetch_first(&batch.target, walk.width * walk.target.size)
    rounds.apply(NULL, NULL, &batch)


cdef void empty_queues(void* context, intp stretch, Worker* worker) noexcept nogil:
    cdef Rounds* rounds = <Rounds*>context
    cdef const Queues* shape = &rounds.shape
    cdef intp part, full = shape.chunk_records * shape.record_size
    cdef char* chunk
    cdef Tail tail
    for part in range(rounds.threads):
        chunk = rounds.memory + part * rounds.memory_step
        tail = (<Tail*>chunk)[stretch]
        chunk += rounds.chunks_offset + stretch * shape.chunk_step
        while chunk + full != tail.end:
            apply_chunk(rounds, chunk, shape.chunk_records)
            memcpy(&chunk, chunk + full, sizeof(chunk))
        apply_chunk(rounds, chunk, (tail.next - chunk) // shape.record_size)


cdef void run_rounds(void* context, intp task, Worker* worker) noexcept nogil:
    cdef Rounds* rounds = <Rounds*>context
    cdef intp count = rounds.walk.decoder.count
    rounds.end = 0
    while rounds.end < count and not stopped(worker, 0):
        rounds.start, rounds.end = rounds.end, min(rounds.end + rounds.entries, count)
        spread(fill_queues, rounds, rounds.threads, rounds.threads, worker)
        spread(empty_queues, rounds, rounds.stretches, rounds.threads, worker)


cdef void shape_records(Queues* shape, intp item_size, intp width) noexcept:
    """A record is a slot and then a row, which must stay aligned."""
    shape.row_offset, shape.row_size = 8 if item_size >= 8 else 4, width * item_size
    shape.record_size = (1 + ceil_div(shape.row_size, shape.row_offset)) * shape.row_offset
    shape.chunk_records = min(CHUNK_BYTES // shape.record_size, <intp>BLOCK)
    # An odd number of lines keeps the tails out of each other's cache sets.
    shape.chunk_step = LINE * (
        ceil_div(shape.chunk_records * shape.record_size + sizeof(char*), LINE) | 1)


cdef void size_rounds(Rounds* rounds) noexcept:
    cdef const Walk* walk = rounds.walk
    cdef Queues* shape = &rounds.shape
    cdef intp threads = rounds.threads, count = walk.decoder.count
    cdef intp span = walk.decoder.slots * magnitude(walk.decoder.unit)
    # Each round fetches the whole target again, so a larger target needs longer rounds.
    cdef intp capacity = min(max(span // (2 * threads), <intp>LEAST_ROUND_BYTES),
                             <intp>MOST_ROUND_BYTES) // shape.record_size
    cdef intp each = ceil_div(count, threads * max(ceil_div(count, capacity * threads),
                                                   <intp>FEWEST_ROUNDS))
    cdef intp chunks = each // shape.chunk_records
    cdef intp stretches = min(
        max(span // STRETCH_BYTES, 4 * threads), 4 * threads + chunks // 2, <intp>MOST_STRETCHES)
    shape.shift = bit_length((walk.decoder.slots - 1) // stretches)
    rounds.entries = each * threads
    rounds.stretches = ((walk.decoder.slots - 1) >> shape.shift) + 1
    rounds.chunks_offset = ceil_div(rounds.stretches * sizeof(Tail), LINE) * LINE
    rounds.memory_step = rounds.chunks_offset + (rounds.stretches + chunks) * shape.chunk_step


cdef int run_queued(const Walk* walk, int threads, double cost) except -1:
    """Returns 1 if a bad index ended the call."""
    cdef Rounds rounds
    rounds.walk, rounds.threads = walk, threads
    rounds.apply = find_apply(walk.recipe.op, walk.target.kind, walk.recipe.loaded)
    shape_records(&rounds.shape, size_of(walk.recipe.loaded), walk.width)
    size_rounds(&rounds)
    cdef cnp.ndarray memory = new_scratch(threads * rounds.memory_step + LINE, False)
    rounds.memory = memory.data + -<size_t>memory.data % LINE
    return run(run_rounds, &rounds, 1, 1, cost)
