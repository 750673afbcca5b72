"""Draws without replacement: the classes with the largest logit + Gumbel noise, in order.

This Gumbel top-k is the method of Efraimidis and Spirakis (2006), in logarithms so that no class
underflows. Without the noise, the same selection finds the likeliest classes.
"""

cdef enum:
    BLOCKS_PER_STREAM = 4  # enough words to repay the seeding of the lanes

cdef struct GumbelTopK:
    const Row* row
    const Stream* key  # NULL for no noise
    intp wanted
    double cutoff
    Item* items
    intp capacity
    intp counts[MAX_THREADS]


cdef inline Item keyed(double value, double noise, intp position) noexcept nogil:
    """The sum and its rounding error (Knuth's two-sum), so that a huge logit keeps its noise."""
    cdef double total = value + noise
    cdef double noise_part = total - value
    return Item(total, (value - (total - noise_part)) + (noise - noise_part), position)


cdef intp enter_block(
    const Row* row, intp block, uint64_t* words, double cutoff, Item* items
) noexcept nogil:
    cdef double[CLASS_BLOCK] buffer, noise
    cdef intp[CLASS_BLOCK + 1] hopeful
    cdef const char* values = read_class_block(row, block, buffer)
    cdef intp i, at, n = categorical_loops().contend[<int>row.kind](
        values, words, block_size(row, block), &row.law, cutoff, hopeful)
    for i in range(n):
        words[i] = words[hopeful[i]]
    rng_loops().gumbels(words, noise, n)
    for i in range(n):
        at = hopeful[i]
        items[i] = keyed(item_at(values, row.kind, at), row.law.temperature * noise[i],
                         block * CLASS_BLOCK + at)
    return n


cdef intp enter_plain(
    const void* values, Kind kind, intp first, intp count, double cutoff, Item* items
) noexcept nogil:
    """A class must beat the cutoff, since it would lose a tie by its id. NaN is no cutoff."""
    cdef intp[CLASS_BLOCK] hopeful
    cdef intp i, n = 0
    for i in range(count):
        hopeful[n] = i
        n += not item_at(values, kind, i) <= cutoff
    for i in range(n):
        items[i] = Item(item_at(values, kind, hopeful[i]), 0, first + hopeful[i])
    return n


cdef intp enter_plain_block(const Row* row, intp block, double cutoff, Item* items) noexcept nogil:
    cdef double[CLASS_BLOCK] buffer
    if row.tops[block] <= cutoff:
        return 0
    return enter_plain(read_class_block(row, block, buffer), row.kind, block * CLASS_BLOCK,
                       block_size(row, block), cutoff, items)


cdef double cutoff_from_tops(
    const Row* row, intp wanted, Item* items, Worker* worker
) noexcept nogil:
    """Just below a value that enough blocks reach, so that most blocks need not be read again."""
    cdef intp count = min(row.blocks, <intp>CLASS_BLOCK)
    if 2 * wanted > count:
        return NAN
    move_best_first(items, enter_plain(row.tops, Kind.F64, 0, count, NAN, items), wanted, worker)
    return nextafter(items[wanted - 1].key, -INFINITY) if items[wanted - 1].key > -INFINITY else NAN


cdef void keep_top_keys(void* context, intp part, Worker* worker) noexcept nogil:
    cdef GumbelTopK* job = <GumbelTopK*>context
    cdef const Row* row = job.row
    cdef Item* items = job.items + part * job.capacity
    cdef uint64_t* words = <uint64_t*>scratch_for(worker, 8 * BLOCKS_PER_STREAM * CLASS_BLOCK)
    cdef double cutoff = job.cutoff
    cdef intp stream, first, block, count = 0, streams = ceil_div(row.blocks, BLOCKS_PER_STREAM)
    for stream in range(cut(streams, part, row.threads), cut(streams, part + 1, row.threads)):
        first = stream * BLOCKS_PER_STREAM
        if job.key:
            rng_loops().words(substream(job.key[0], stream), words, min(
                <intp>BLOCKS_PER_STREAM * CLASS_BLOCK, row.classes - first * CLASS_BLOCK))
        for block in range(first, min(first + BLOCKS_PER_STREAM, row.blocks)):
            if job.key:
                count += enter_block(
                    row, block, words + (block - first) * CLASS_BLOCK, cutoff, items + count)
            else:
                count += enter_plain_block(row, block, cutoff, items + count)
            if count >= 2 * job.wanted:
                move_best_first(items, count, job.wanted, worker)
                count = job.wanted
                cutoff = items[count - 1].key
        if stopped(worker, BLOCKS_PER_STREAM * CLASS_BLOCK):
            break
    job.counts[part] = count


cdef intp items_per_thread(intp classes, intp wanted, int threads) noexcept nogil:
    cdef intp span = BLOCKS_PER_STREAM * CLASS_BLOCK
    cdef intp fraction = min(ceil_div(ceil_div(classes, span), threads) * span, classes)
    return min(2 * min(wanted, classes) + CLASS_BLOCK, fraction)


cdef intp draw_distinct(
    Row row, const Stream* key, intp wanted, Item* items, Worker* worker
) noexcept nogil:
    """Leave the draws first among the items, as payloads. Returns how many there could be."""
    cdef GumbelTopK job
    cdef intp part, count = 0
    if not row.law.logits:
        row.law.floor = log_double(row.law.floor) if row.law.floor > 0 else -INFINITY
        row.law.logits = row.take_logs = True
        row.kind = Kind.F64
    job.row, job.key, job.wanted, job.items = &row, key, wanted, items
    job.capacity = items_per_thread(row.classes, wanted, row.threads)
    job.cutoff = -INFINITY if key else cutoff_from_tops(&row, wanted, items, worker)
    spread(keep_top_keys, &job, row.threads, row.threads, worker)
    if stopped(worker, 0):
        return 0
    for part in range(row.threads):
        memmove(items + count, items + part * job.capacity, job.counts[part] * sizeof(Item))
        count += job.counts[part]
    if count > wanted:
        move_best_first(items, count, wanted, worker)
    sort_items(items, min(count, wanted), row.threads, worker)
    return min(count, wanted)
