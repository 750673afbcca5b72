"""segment_sample: its arguments and its errors."""


cdef list set_aside_repeats(const SegmentDraws* draws, cnp.ndarray spans):
    """Without replacement each row reads its whole segment, so many equal ones share a sampler.

    Returns each such group's first row and end, and its span. Its first row is still drawn as any
    other is, which checks the weights. The rest become empty for now.
    """
    cdef const Span* items = draws.spans.items
    cdef intp length, end, first = 0
    cdef list groups = []
    while first < draws.spans.count:
        end, length = first + 1, items[first].end - items[first].start
        while end < draws.spans.count and (
                items[end].start == items[first].start and items[end].end == items[first].end):
            end += 1
        if length > 32 * draws.count and (end - first - 4) * <double>length > FEWEST_REREAD:
            groups.append((first + 1, end, items[first].start, items[first].end))
            spans[first + 1:end] = 0
        first = end
    return groups


cdef int draw_repeats(cnp.ndarray out, cnp.ndarray weights, intp start, Stream key) except -1:
    """Each row of `out` gets distinct positions, as far as the weights from `start` on have any."""
    count = min(np.count_nonzero(weights), out.shape[1])
    if weights.max() > 1e280:  # or their sum might overflow
        weights = np.where(weights > 0, np.maximum(weights * 2.0 ** -64, 5e-324), 0)
    if count:
        sampler = Sampler("learned", len(weights), weights)
        out[:, :count] = start + draw(sampler, (len(out), count), True, None, None, None, key.s0)
    return 0


cdef int refuse_weight(cnp.ndarray probs, Kind kind, Span span) except -1:
    weights = as_doubles(probs[span.start:span.end], kind)
    at = np.argmin((weights >= 0) & (weights < np.inf))
    raise about_item(ValueError, "probs", (span.start + at,),
                     f"= {weights[at]}, but must be finite and non-negative")


@cython.binding(True)
def segment_sample(offsets, num_samples=None, *, probs=None, rows=None, replace=True, seed=None):
    """Draw positions within segments, such as a graph's edges or the members of groups.

    Only the rows asked for are read or checked, so a small batch from a huge graph is quick.

    Parameters
    ----------
    offsets : array_like of int
        Segment j is ``offsets[j]:offsets[j + 1]``, as in a CSR matrix's `indptr`.
    num_samples : int
        Draws for each row, along a new last axis. By default one, with no such axis.
    probs : array_like of real numbers
        A finite, non-negative weight for each entry, with any sum. By default draws are uniform.
    rows : array_like of int
        The segments to draw from, in any shape. By default each one once. Repeated rows draw
        independently, and a row of -1 draws -1.
    replace : bool
        If false, a row's positions are distinct, in the order of successive draws.
    seed : None, int, SeedSequence, Generator, BitGenerator or RandomState

    Returns
    -------
    ndarray of int64
        -1 where no draw can be made: the segment is empty, has no weight, or is used up.

    Examples
    --------
    >>> segment_sample([0, 1, 1, 3], probs=[5, 0, 2])
    array([ 0, -1,  2])
    >>> segment_sample([0, 1, 1, 3], 2, rows=[0, -1], replace=False)
    array([[ 0, -1],
           [-1, -1]])
    """
    cdef SegmentDraws draws
    cdef Operand operand
    cdef Kind kind
    cdef intp[MAX_DIMS] shape
    cdef cnp.ndarray bounds = read_offsets(offsets)
    cdef cnp.ndarray chosen = None if rows is None else as_index_array(rows, "rows", False)
    cdef cnp.ndarray weights = None if probs is None else as_weights(probs, "probs", &kind)
    if weights is not None and weights.ndim != 1:
        raise ValueError(f"probs has shape {shape_of(weights)}, but must have one axis")
    cdef int d, ndim = 1 if chosen is None else chosen.ndim
    for d in range(ndim):
        shape[d] = bounds.shape[0] - 1 if chosen is None else chosen.shape[d]
    draws.count = shape[ndim] = 1 if num_samples is None else as_size(num_samples, "num_samples")
    draws.replace, draws.key = replace, key_of(seed)
    cdef cnp.ndarray out = allocate(ndim + (num_samples is not None), shape, dtype_of(Kind.I64),
                                    False, "num_samples is {}", num_samples)
    draws.out = <int64_t*>out.data
    _spans = choose_spans(
        &draws.spans, bounds, chosen, INT64_MAX if weights is None else weights.shape[0], -1)
    cdef intp bad
    order = None
    draws.replace |= draws.count <= 1  # one draw cannot repeat another
    draws.plan = plan_segment_draws(&draws, len(bounds), weights, chosen is not None)
    if tuning.printing:
        report("segment_sample", METHOD_NAMES[draws.plan.method] + ", sorted" * draws.plan.sorted)
    if draws.plan.sorted:
        order = group_rows(chosen, len(bounds))
        _spans = choose_spans(&draws.spans, bounds, chosen.take(order), weights.shape[0], -1)
    repeated = set_aside_repeats(&draws, _spans) if draws.plan.sorted and not draws.replace else []
    if weights is None:
        if cnp.PyArray_SIZE(out):
            draw_uniformly(&draws)
    elif draws.spans.count:
        if len(weights) < 4 * FOLDED_LANES < draws.spans.count:  # a window past the end is slow
            weights = np.append(weights, np.zeros(FOLDED_LANES, weights.dtype))
        attach_flat(&operand, weights)
        operand.kind = kind
        bad = draw_by_weights(&draws, &operand)
        if bad < draws.spans.count:
            refuse_weight(weights, kind, draws.spans.items[bad])
    for first, end, start, stop in repeated:
        draw_repeats(out.reshape(-1, draws.count)[first:end], as_doubles(weights[start:stop], kind),
                     start, substream(draws.key, first))
    if order is not None:
        ungroup_rows(out, order)
    return out if out.ndim else out[()]
