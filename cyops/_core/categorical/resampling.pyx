"""Systematic and stratified draws: draw i of n is the class at (i + u) / n of the running sum.

The sums of the blocks give each its stretch of that sum, so they need not wait for each other.
"""

cdef struct Resampling:
    const Row* row
    intp count
    Strata strata
    void (*emit)(const void* context, intp first, const int64_t* ids, intp count) noexcept nogil
    const void* context

cdef struct ClassRuns:
    double sums[CLASS_BLOCK + 2]
    intp starts[CLASS_BLOCK + 1]  # the first draw of each class, and the end of the last
    int64_t ids[BLOCK]


cdef intp find_runs(const Resampling* job, intp block, ClassRuns* runs) noexcept nogil:
    """Returns the number of classes."""
    cdef const Row* row = job.row
    cdef double whole = row.cumulative[row.blocks - 1] if row.blocks > 1 else 1
    cdef double first, both, total = 0
    cdef double low = row.cumulative[block - 1] if block else 0
    cdef double high = row.cumulative[block] if row.blocks > 1 else 1
    if not low < high:
        return 0
    cdef intp j, count = weigh_block(row, block, row.tops[block], runs.sums + 1)
    runs.sums[0] = 0
    runs.sums[count + 1] = 0
    for j in range(1, count + 1, 2):  # in pairs, which halves the chain of additions
        first, both = runs.sums[j], runs.sums[j] + runs.sums[j + 1]
        runs.sums[j], runs.sums[j + 1], total = total + first, total + both, total + both
    categorical_loops().count_strata(
        &job.strata, runs.sums, count + 1, low / whole * job.count,
        high / whole * job.count, runs.starts)
    return count


cdef void resample_part(void* context, intp part, Worker* worker) noexcept nogil:
    cdef Resampling* job = <Resampling*>context
    cdef ClassRuns* runs = <ClassRuns*>scratch_for(worker, sizeof(ClassRuns))
    cdef const Row* row = job.row
    cdef intp block, classes, i, j, n, first
    cdef int64_t id
    for block in range(cut(row.blocks, part, row.threads), cut(row.blocks, part + 1, row.threads)):
        classes = find_runs(job, block, runs)
        if stopped(worker, CLASS_BLOCK):
            return
        first, j, id = runs.starts[0], 0, 0
        while classes and first < runs.starts[classes] and not stopped(worker, BLOCK):
            # Each class writes its id where its run starts, over those that have no run. Then a
            # running maximum fills the rest, with no branch.
            n = min(runs.starts[classes] - first, <intp>BLOCK)
            memset(runs.ids, 0, n * sizeof(int64_t))
            while j < classes and runs.starts[j] < first + n:
                runs.ids[max(runs.starts[j] - first, 0)] = block * CLASS_BLOCK + j
                j += 1
            for i in range(n):
                id = max(id, runs.ids[i])
                runs.ids[i] = id
            job.emit(job.context, first, runs.ids, n)
            first += n


cdef void resample(Resampling* job, Worker* worker) noexcept nogil:
    """The sums of the row's blocks must be exact, and not bounds."""
    spread(resample_part, job, job.row.threads, job.row.threads, worker)
