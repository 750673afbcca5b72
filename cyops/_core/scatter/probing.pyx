"""Learns from a small sample of the indices where they land. No result depends on it."""

cdef enum:
    SPOTS = 128  # of a run each: at most 1 in 256 entries of a long input is sampled
    RUN = 16  # entries, enough to show whether neighbours land together
    SAMPLE_BUCKETS = 1024  # about two sampled slots in each
    NEIGHBOUR_BYTES = 32 << 10  # a small L1

# Fractions of the sampled entries.
cdef struct Sample:
    double cold  # they neither repeat a slot nor land near the entry before
    double repeated
    double in_runs  # they have the slot of the entry before


cdef intp sample_slots(const Decoder* decoder, intp* sample) noexcept:
    """Runs of slots from all over the entries, less the skipped ones. Returns how many."""
    cdef intp[RUN] spare
    cdef intp n = min(<intp>RUN, decoder.count), count = 0, spot
    cdef intp spots = min(8 + decoder.count // 4096, <intp>SPOTS)
    for spot in range(spots):
        decode(decoder, 0, cut(decoder.count - n, spot, spots - 1), n, sample + count, spare)
        count += loops.compact(sample + count, spare, n, 0, decoder.slots)
    return count


cdef bint cut_evenly(const Decoder* decoder, intp* first_slots, intp parts) except -1:
    """Cut the slots at the sample's quantiles. False if one part gets most entries anyway."""
    cdef cnp.ndarray storage = new_scratch(SPOTS * RUN * sizeof(intp), False)
    cdef intp* sample = <intp*>storage.data
    cdef int[SAMPLE_BUCKETS] hits
    cdef intp i, low = INT64_MAX, high = 0, count = sample_slots(decoder, sample)
    cdef intp part, before, bucket = 0, passed = 0, heaviest = 0
    for i in range(count):
        low, high = min(low, sample[i]), max(high, sample[i])
    low = min(low, high)
    cdef int shift = bit_length((high - low) // SAMPLE_BUCKETS)
    memset(hits, 0, sizeof(hits))
    for i in range(count):
        hits[(sample[i] - low) >> shift] += 1
    for part in range(1, parts):
        before = passed
        while passed < count and (2 * passed + hits[bucket]) * parts < 2 * count * part:
            passed += hits[bucket]
            bucket += 1
        first_slots[part] = min(low + (bucket << shift), decoder.slots)
        heaviest = max(heaviest, passed - before)
    first_slots[0], first_slots[parts] = 0, decoder.slots
    return 4 * max(heaviest, count - passed) < 3 * count


cdef Sample sample_of(const Decoder* decoder) except *:
    cdef cnp.ndarray storage = new_scratch(SPOTS * RUN * sizeof(intp), False)
    cdef intp* slots = <intp*>storage.data
    cdef intp[SAMPLE_BUCKETS] seen
    cdef intp i, cold = 0, repeated = 0, in_runs = 0, count = sample_slots(decoder, slots)
    cdef bint known
    memset(seen, -1, sizeof(seen))
    for i in range(1, count):
        known = seen[slots[i] % SAMPLE_BUCKETS] == slots[i]
        cold += not known and magnitude((slots[i] - slots[i - 1]) * decoder.unit) > NEIGHBOUR_BYTES
        repeated, in_runs = repeated + known, in_runs + (slots[i] == slots[i - 1])
        seen[slots[i] % SAMPLE_BUCKETS] = slots[i]
    return Sample(cold / (count + 1.0), repeated / (count + 1.0), in_runs / (count + 1.0))
