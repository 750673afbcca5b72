"""categorical and top_logprobs: their arguments, and the errors that name a row."""

cdef extern from "numpy/arrayobject.h":
    object PyArray_Scalar(void* data, cnp.dtype dtype, void* base)

cdef object int64 = np.int64
cdef str PLAIN = "independent"
cdef dict METHODS = {PLAIN: INDEPENDENT, "systematic": SYSTEMATIC, "stratified": STRATIFIED}

cdef struct Limits:
    double low
    double high
    bint whole  # a count, for which 0 and -1 stand for no limit


cdef object about_row(str before, str name, tuple position, str after):
    if not position:
        return ValueError(f"{before}{name} (row 0) {after}")
    return refusal(ValueError, f"{before}row ", position, f" of {name} {after}")


cpdef str name_rows(object logits, object probs):
    if (logits is None) == (probs is None):
        raise TypeError("give exactly one of logits and probs")
    return "logits" if probs is None else "probs"


cpdef int check_classes(str name, int ndim) except -1:
    if ndim == 0:
        raise ValueError(f"{name} is a scalar, but must have an axis of classes")
    return 0


cpdef list row_seeds(object seed, str name, object rows):
    """One seed for each row, or None if the call has one. Only the shape of `rows` is read."""
    if hasattr(seed, "bit_generator"):  # the usual seed of a small call
        return None
    if is_column(seed):
        seed = as_index_array(seed, "seed", True)
    if not PySequence_Check(seed):
        return None
    if isinstance(seed, list):
        seeds = list(seed)
    elif hasattr(seed, "__array__") and np.ndim(seed):
        array = as_index_array(seed, "seed", True)
        if array.ndim != 1:
            raise ValueError(f"seed has shape {shape_of(array)}, but must have one axis")
        seeds = array.tolist()
    else:
        return None
    if rows.ndim != 2 or rows.shape[0] != len(seeds):
        raise ValueError(
            f"seed is a list of {len(seeds)}, so {name} must have shape ({len(seeds)}, classes), "
            f"not {rows.shape}")
    return seeds


cdef object read_setting(Setting* setting, object value, str name, Limits limits, cnp.ndarray rows):
    """Returns what the caller must keep alive."""
    cdef bint whole = limits.whole
    if whole and type(value) is int:
        value = 2 ** 62 if value in (0, -1) else max(min(value, 2 ** 62), -2 ** 62)
    elif type(value) is int and value.bit_length() > 62:
        value = float(value) if value.bit_length() < 1024 else np.inf
    if type(value) is int or type(value) is float and not whole:
        setting.scalar = value
        if limits.low <= setting.scalar <= limits.high:
            return None
    cdef cnp.ndarray given = as_array(value, name)
    if is_complex(number_kind(given.dtype, name)) or whole and not is_integer(array_kind(given)):
        raise TypeError(
            f"{name} has dtype {given.dtype}, but must be {'an integer' if whole else 'real'}")
    batch = shape_of(rows)[:rows.ndim - 1]
    cdef cnp.ndarray numbers = given.astype(np.float64, "C")
    cdef double* each = <double*>numbers.data
    cdef intp i
    for i in range(cnp.PyArray_SIZE(numbers)):
        each[i] = INFINITY if whole and each[i] in (0, -1) else each[i]
        if not limits.low <= each[i] <= limits.high:
            where = np.unravel_index(i, shape_of(given))
            needed = "from 0 to 1" if limits.high == 1 else f"finite and at least {limits.low:g}"
            needed = "at least 1, or 0 or -1 for no limit" if whole else needed
            raise about_item(ValueError, name, where, f"= {given[where]}, but must be {needed}")
    if given.ndim == 0:
        setting.scalar = each[0]
        return None
    if shape_of(numbers) != batch:
        check_broadcast(name, shape_of(numbers), batch, "broadcast to the batch shape")
        numbers = np.ascontiguousarray(np.broadcast_to(numbers, batch))
    setting.values, setting.scalar = <double*>numbers.data, 0
    return numbers


cdef object read_seeds(Draws* job, object seed, cnp.ndarray values, str name):
    """Returns what the caller must keep alive."""
    cdef intp row
    seeds = row_seeds(seed, name, values)
    if seeds is None:
        job.key = key_of(seed)
        return None
    cdef cnp.ndarray keys = new_scratch(job.rows * sizeof(Stream), False)
    for row in range(job.rows):
        (<Stream*>keys.data)[row] = key_of(seeds[row])
    job.row_keys = <Stream*>keys.data
    return keys


cdef cnp.dtype class_dtype(object dtype, intp classes):
    if dtype is int64 or dtype is None:
        return INT64
    cdef cnp.dtype result = as_dtype(dtype)
    if not is_integer(kind_of(result)):
        raise TypeError(f"dtype must be an integer type, not {result}")
    if bit_length(max(classes - 1, 0)) > 8 * result.itemsize - is_signed(kind_of(result)):
        raise ValueError(f"dtype {result} cannot hold the last class, {classes - 1}")
    return result


cdef int explain(
    Fault fault, const Draws* job, cnp.ndarray values, cnp.ndarray flags, str name
) except -1:
    where = np.unravel_index(fault.row, shape_of(values)[:values.ndim - 1])
    if fault.flaw == TOO_FEW:
        raise about_row(f"num_samples is {job.count} with replace=False, but ", name, where,
                        f"has only {fault.left} classes that can be drawn")
    row = as_doubles(values[where], job.values.kind)
    if flags is not None:
        row[~allowed_in(flags, where, job.classes)] = 0
    bad = np.flatnonzero(~(row < np.inf) | (False if job.logits else row < 0))
    if bad.size:
        needed = "finite or -inf" if job.logits else "finite and non-negative"
        raise about_row(
            "", name, where, f"holds {row[bad[0]]} at class {bad[0]}, but must be {needed}")
    needed = "finite logit" if job.logits else "weight > 0"
    needed += "" if flags is None else " that the mask allows"
    raise about_row("", name, where, f"has nothing to draw: it needs a {needed}")


cdef inline int draw_or_explain(
    Draws* job, cnp.ndarray values, cnp.ndarray flags, str name
) except -1:
    cdef Fault fault = draw_rows(job) if job.rows and job.classes else Fault(0, NO_WEIGHT, 0)
    return explain(fault, job, values, flags, name) if fault.row < job.rows else 0


cdef Method read_method(object method, object num_samples, bint replace) except *:
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(
            f"method must be 'independent', 'systematic' or 'stratified', not {method!r}")
    if method != PLAIN and (num_samples is None or not replace):
        raise ValueError(f"method {method!r} needs num_samples, and replace=True")
    return METHODS[method]


cdef inline cnp.ndarray read_rows(Draws* job, intp* shape, logits, probs, num_samples, replace):
    """Also writes the shape that the result has with a last axis."""
    cdef int d
    cdef str name = name_rows(logits, probs)
    cdef Kind kind
    begin_draws(job)
    job.logits, job.replace = probs is None, replace
    cdef cnp.ndarray values = as_weights(logits if job.logits else probs, name, &kind)
    attach_flat(&job.values, values)
    job.values.kind = kind
    check_classes(name, values.ndim)
    cdef int last = values.ndim - 1
    job.rows, job.classes = 1, values.shape[last]
    for d in range(last):
        shape[d] = values.shape[d]
        job.rows *= shape[d]
    job.count = shape[last] = 1 if num_samples is None else as_size(num_samples, "num_samples")
    return values


# Public as it is: a Python wrapper would take a fifth of a small call.
@cython.binding(True)
def categorical(
    logits=None, num_samples=None, dtype=np.int64, seed=None, *, probs=None, replace=True,
    temperature=1.0, top_k=None, top_p=None, min_p=None, return_logprobs=False, mask=None,
    method="independent"
):
    """Draw classes from each row of `logits` or of `probs`.

    The filters apply in the order temperature, top_k, top_p, min_p, each to what is left. Each
    is a scalar, or an array that broadcasts to the batch shape. Equal logits stay or go together.

    Parameters
    ----------
    logits : array_like of real numbers
        Logarithms of the weights. **Probabilities go in** ``probs=``: as logits,
        ``[0.98, 0.01, 0.01]`` would draw its first class only 57% of the time. Classes lie along
        the last axis, after any batch shape. -inf is never drawn. A torch tensor may be bfloat16,
        or require grad.
    num_samples : int
        Draws for each row, along a new last axis. By default one, with no such axis.
    dtype : integer data-type
        None means int64.
    seed : None, int, SeedSequence, Generator, BitGenerator or RandomState
        Or a list or an integer array, with one seed for each row of a 2-D input. A row then draws
        what it would alone.
    probs : array_like of real numbers
        In place of `logits`: non-negative weights, with any sum.
    replace : bool
        If false, a row's classes are distinct, in the order of successive draws.
    temperature : float
        Divides the logits. 0 takes the first largest, which is greedy decoding.
    top_k : int
        Keep the k largest, and all that tie with the k-th. So 1 is still random on a tie. 0 and -1
        mean no limit.
    top_p : float
        Keep a class if the mass of strictly likelier ones is below this, and always the likeliest.
    min_p : float
        Keep the classes with at least this share of the likeliest's chance.
    return_logprobs : bool
        Also give each draw's log-probability under the filtered distribution, before any draw.
    mask : array_like of bool or int32
        The classes that may be drawn; the others count as -inf, before any filter. Bools broadcast
        to the logits. In int32 words along the last axis, class c is bit ``c % 32`` of word
        ``c // 32``.
    method : {"independent", "systematic", "stratified"}
        The last two resample, and need `num_samples` and `replace`. Draw i of n is the class at
        ``(i + u) / n`` of the running sum, with one uniform u for a row or one for each draw. So
        the result is sorted.

    Returns
    -------
    samples : ndarray or NumPy integer
    logprobs : ndarray or float64
        Only with `return_logprobs`.

    Raises
    ------
    ValueError
        For the first row with NaN, +inf, a negative weight, or too little to draw.

    Examples
    --------
    >>> categorical([[0.0, 2.0, 1.0], [5.0, -np.inf, 0.0]], temperature=0)
    array([1, 0])
    >>> np.sort(categorical(probs=[2, 0, 5, 3], num_samples=3, replace=False, seed=7))
    array([0, 2, 3])
    """
    cdef Draws job
    cdef intp[MAX_DIMS] shape
    cdef cnp.ndarray values = read_rows(&job, shape, logits, probs, num_samples, replace)
    cdef str name = "logits" if job.logits else "probs"
    if method is not PLAIN:
        job.request = read_method(method, num_samples, job.replace)
    flags = None if mask is None else attach_mask(&job.mask, mask, shape_of(values))
    _temperatures = read_setting(
        &job.temperature, temperature, "temperature", Limits(0, DBL_MAX, False), values)
    if top_k is not None:
        _top_ks = read_setting(&job.top_k, top_k, "top_k", Limits(1, INFINITY, True), values)
    if top_p is not None:
        _top_ps = read_setting(&job.top_p, top_p, "top_p", Limits(0, 1, False), values)
    if min_p is not None:
        _min_ps = read_setting(&job.min_p, min_p, "min_p", Limits(0, 1, False), values)
    job.filtered = top_k is not None or top_p is not None or min_p is not None
    cdef cnp.dtype wanted = class_dtype(dtype, job.classes)
    _keys = read_seeds(&job, seed, values, name)
    if job.rows and not job.replace and job.count > job.classes:
        explain(Fault(0, TOO_FEW, job.classes), &job, values, flags, name)
    cdef int ndim = values.ndim - (num_samples is None)

    cause = "num_samples is {}"
    cdef cnp.ndarray logprobs = None, out = None
    cdef int64_t single
    job.out, job.out_kind = <char*>&single, kind_of(wanted)
    if ndim:
        out = allocate(ndim, shape, wanted, False, cause, num_samples)
        job.out = out.data
    if return_logprobs:
        logprobs = allocate(ndim, shape, FLOAT64, False, cause, num_samples)
        job.logprobs = <double*>logprobs.data
    draw_or_explain(&job, values, flags, name)
    if ndim and not cnp.PyArray_ISNOTSWAPPED(out):
        out.byteswap(inplace=True)
    samples = out if ndim else PyArray_Scalar(
        &single, cnp.PyArray_DescrFromType(wanted.type_num), NULL)
    return samples if logprobs is None else (samples, logprobs if ndim else logprobs[()])


def likeliest(logits, k, /):
    """The three parts of `top_logprobs`."""
    cdef Draws job
    cdef intp[MAX_DIMS] shape
    cdef cnp.ndarray values = read_rows(&job, shape, logits, None, None, False)
    job.count = shape[values.ndim - 1] = as_size(k, "k")
    if job.count > job.classes:
        raise ValueError(f"k is {k}, but logits has only {job.classes} classes")
    cdef cnp.ndarray ids = allocate(values.ndim, shape, INT64, False, "k is {}", k)
    cdef cnp.ndarray logprobs = allocate(values.ndim, shape, FLOAT64, False, "k is {}", k)
    cdef cnp.ndarray totals = allocate(
        values.ndim - 1, shape, FLOAT64, False, "logits has {} rows", job.rows)
    job.request, job.key, job.out, job.out_kind = LIKELIEST, Stream(0, 1), ids.data, Kind.I64
    job.logprobs, job.log_totals = <double*>logprobs.data, <double*>totals.data
    draw_or_explain(&job, values, None, "logits")
    return ids, logprobs, totals[()]
