"""Lays a scatter's arrays over one frame, finds its rows and planes, and picks its loops."""
cimport numpy as cnp

from cyops._core.base.arguments cimport shape_of
from cyops._core.base.cyops_pool cimport BY_CROSSING, FREE, note, tuning
from cyops._core.base.decoding cimport (
    Coordinate,
    Decoder,
    Indices,
    frame_around,
    is_ignored_inside,
    prepare_decoder,
)
from cyops._core.base.dtypes cimport (
    array_kind,
    found,
    kind_for,
    require_conversion,
    size_of,
    working_kind,
)
from cyops._core.base.walking cimport (
    Frame,
    Operand,
    attach,
    attach_strides,
    coalesce,
    count_of,
    is_packed,
)
from cyops._core.scatter.ops cimport rules_of
from cyops._core.scatter.stages cimport Plan, Recipe, apply_block, entry_step_of
from cyops._loops.base cimport table
from cyops._loops.base.fetching cimport LINE, STREAM_AHEAD
from cyops._loops.base.support cimport intp, magnitude
from cyops._loops.base.table cimport (
    BLOCK,
    MAX_DIMS,
    WIDEST_DIRECT,
    Kind,
    Layout,
    Op,
    apply_loop,
    loops,
)

from cyops._core.base.shapes import FULL_RANK, refuse_shape

cnp.import_array()

cdef enum:
    GROUP_BYTES = 256 << 10  # of the target, for a group of planes: half of a small L2
    FAR_BYTES = 1 << 20  # beyond this, prefetching a target's rows pays
    CACHED_PLANES = 32  # of GROUP_BYTES each; a larger source is read from memory
    FEWEST_CROSSED = 16  # planes; to start on one costs about as much as so many cells


cdef int refuse(str name, cnp.ndarray array, const Frame* frame, str demand) except -1:
    cdef int d
    refuse_shape(name, shape_of(array), demand, [frame.shape[d] for d in range(frame.ndim)])
    return 0


cdef bint attach_around(
    Operand* operand, const Frame* frame, cnp.ndarray array, int axis, int axes
) noexcept:
    """Attach an array whose `axes` axes from `axis` are addressed by index, not by entry."""
    cdef intp[2 * MAX_DIMS] shape, strides
    cdef int d, own, ndim = array.ndim - axes + frame.last - frame.first
    cdef int resume = axis + frame.last - frame.first
    for d in range(ndim):
        own = d if d < axis else d - resume + axis + axes
        shape[d] = 1 if axis <= d < resume else array.shape[own]
        strides[d] = 0 if axis <= d < resume else array.strides[own]
    operand.data = array.data
    operand.kind = array_kind(array)
    operand.size = cnp.PyArray_ITEMSIZE(array)
    return attach_strides(operand, frame, frame.ndim, ndim, shape, strides)


cdef void move_as_integers(Plan* plan) noexcept:
    """Assigning like to like only moves bytes: as one integer, or as a row of them."""
    cdef intp size = plan.target.size
    cdef intp unit = min(size & -size, 8)
    cdef Operand* operand
    cdef int i
    plan.recipe.loaded = kind_for(c"u", unit)
    for i in range(2):
        operand = &plan.source if i else &plan.target
        operand.kind, operand.size = plan.recipe.loaded, unit
        operand.planes.shape[operand.planes.ndim] = size // unit
        operand.planes.strides[operand.planes.ndim] = unit
        operand.planes.ndim += 1


cdef void take_row(Plan* plan, int first_axis) noexcept:
    """Make a row of the axes along which the target is contiguous and all others keep step.

    The planes' axes before `first_axis` are left out.
    """
    cdef Layout* axes = &plan.target.planes
    cdef bint grown = not plan.decoder.batched
    cdef Operand* operands[4]
    cdef int d, k, count = 2
    operands[0], operands[1] = &plan.target, &plan.source
    if plan.scale.data:
        operands[count] = &plan.scale
        count += 1
    if plan.sink.data:
        operands[count] = &plan.sink
        count += 1
    plan.width = 1
    while grown:
        grown = False
        for d in range(first_axis, axes.ndim):
            if axes.shape[d] <= 1 or axes.strides[d] != plan.width * plan.target.size:
                continue
            grown = True
            for k in range(count):
                if plan.width == 1:
                    operands[k].column_step = operands[k].planes.strides[d]
                grown &= operands[k].planes.strides[d] == plan.width * operands[k].column_step
            if grown:
                plan.width *= axes.shape[d]
                for k in range(count):
                    operands[k].planes.shape[d] = 1
            break
    for k in range(count):
        coalesce(&operands[k].planes)
    plan.planes = count_of(axes)


cdef inline intp plane_step(const Operand* operand) noexcept:
    return magnitude(operand.planes.strides[operand.planes.ndim - 1])


cdef intp planes_in_a_line(const Operand* operand) noexcept:
    cdef intp step = plane_step(operand)
    return LINE // step if 0 < step < LINE else 1


cdef void group_planes(Plan* plan) noexcept:
    """Work on as many planes at once as fit the cache, or as share its lines."""
    cdef Layout* planes = &plan.target.planes
    cdef intp plane_bytes = max(plan.decoder.slots * plan.width * plan.target.size, 1)
    plan.group = 1
    if plan.planes > 1:
        plan.group = max(
            GROUP_BYTES // plane_bytes, planes_in_a_line(&plan.source),
            planes_in_a_line(&plan.decoder.coordinates.index))
        if plane_step(&plan.target) < magnitude(plan.decoder.unit):
            plan.group = max(plan.group, planes.shape[planes.ndim - 1])
        plan.group = min(plan.group, plan.planes)
    plan.far = plane_bytes * <double>plan.group > FAR_BYTES and plan.decoder.count > BLOCK // 16


cdef void find_far_source(Plan* plan) noexcept:
    cdef double row_bytes = plan.width * plan.source.size
    if plan.decoder.gathering:  # the misses of lone cells overlap by themselves
        plan.far_source = plan.width > 1 and (
            plan.decoder.gather.bounds.size * row_bytes * max(plan.planes // CACHED_PLANES, 1)
            > GROUP_BYTES)
    else:  # in Fortran order, the next rows are on the same lines
        plan.far_source = row_bytes > LINE and plan.decoder.count * row_bytes > FAR_BYTES and (
            entry_step_of(plan) != plan.source.size)
    plan.far_source &= plan.decoder.count > BLOCK // 16


cdef bint crossing_pays(const Plan* plan) noexcept:
    """Whether the planes belong innermost: the entries are few, or lie further apart than they."""
    cdef intp entry_step = entry_step_of(plan)
    if plan.decoder.batched or plan.planes == 1:
        return False
    if tuning.strategy != FREE:
        return tuning.strategy == BY_CROSSING
    if plan.planes < FEWEST_CROSSED or plan.width * plan.target.size > 4 * LINE:
        return False
    return plan.decoder.count < min(plan.planes, <intp>FEWEST_CROSSED) or (
        plan.width <= 4 and plane_step(&plan.target) < magnitude(plan.decoder.unit)
        and plane_step(&plan.source) <= entry_step)


cdef apply_loop find_apply(Op op, Kind cell, Kind update) except NULL:
    return <apply_loop>found(<void*>loops.apply[<int>op][<int>cell][<int>update], update, cell)


cdef int require_stages(const Plan* plan, Kind product, Kind loaded) except -1:
    """The stages run without the GIL, so any loop that they lack must be missed here."""
    cdef Kind source = plan.source.kind, working
    if product != table.OPAQUE:
        working = working_kind(product)
        require_conversion(source, working)
        require_conversion(plan.scale.kind, working)
        find_apply(table.MUL, working, working)
        source = working
    return require_conversion(source, loaded)


cdef bint lies_ready(const Plan* plan, Kind loaded) noexcept:
    """Whether a loop should read the source's rows where they lie.

    Lone cells are gathered first, in a loop so short that many misses overlap.
    """
    return tuning.direct and plan.source.kind == loaded and (
        not plan.decoder.gathering if plan.width == 1
        else plan.source.column_step == plan.source.size)


cdef bint scales_rows(const Plan* plan, Op scaled, Kind cell) noexcept:
    """Whether that op can multiply each row by its factor on the way."""
    return (plan.scale.kind == plan.source.kind and plan.scale.column_step == 0
            and loops.apply[<int>scaled][<int>cell][<int>plan.source.kind] != NULL)


cdef int choose_loops(Plan* plan, bint constant) except -1:
    cdef Recipe* recipe = &plan.recipe
    cdef Operand* source = &plan.source
    cdef Op scaled, op = recipe.op
    cdef Kind cell = plan.target.kind
    require_stages(plan, recipe.product if plan.scale.data else table.OPAQUE, recipe.loaded)
    if constant and source.kind != recipe.loaded and not plan.scale.data:
        loops.convert[<int>source.kind][<int>recipe.loaded](plan.constant, source.data, 1)
        source.data, source.kind = <char*>plan.constant, recipe.loaded
        source.size = size_of(source.kind)
    plan.unstaged = lies_ready(plan, recipe.loaded)
    if plan.unstaged and plan.scale.data:
        scaled = rules_of(op).scaled
        plan.unstaged = scales_rows(plan, scaled, cell)
        op = scaled if plan.unstaged else op
    plan.apply = find_apply(op, cell, recipe.loaded)
    choose_direct(plan, op, cell)
    return 0


cdef bint is_grid(const Decoder* decoder) noexcept:
    cdef const Coordinate* axes = decoder.coordinates
    return (decoder.axes == 2 and not axes.binning and axes[0].index.size == axes[1].index.size >= 4
            and is_packed(&axes[0].index) and is_packed(&axes[1].index)
            and not is_ignored_inside(&axes[1]))


cdef void choose_direct(Plan* plan, int op, int cell) noexcept:
    cdef Coordinate* axis = plan.decoder.coordinates
    cdef int loaded = plan.recipe.loaded, wide = axis.index.size == 8
    cdef bint convertible = tuning.direct and is_packed(&plan.source) and not plan.scale.data
    plan.direct, plan.far_direct = NULL, False
    plan.decodes_first = (plan.decoder.axes > 1 or axis.index.size < 4
                          or axis.index.entries.ndim > 1 or axis.binning != NULL)
    if (not (plan.unstaged or convertible) or plan.source.entries.ndim > 1
            or plan.decoder.gathering or is_ignored_inside(axis)):
        return
    cdef double step = magnitude(plan.source.entries.strides[0])
    if step > 4 * LINE and step * plan.decoder.count > 8 * FAR_BYTES:  # it needs prefetches
        return
    if plan.width > 1:
        if op == table.ADD and plan.width <= WIDEST_DIRECT and plan.unstaged:
            plan.direct = loops.direct_sums[plan.width][cell][loaded][plan.decodes_first or wide]
    elif is_grid(&plan.decoder) and loops.direct_grid[op][cell][loaded][wide]:
        plan.direct, plan.decodes_first = loops.direct_grid[op][cell][loaded][wide], False
    else:
        plan.direct = loops.direct[op][cell][loaded][plan.decodes_first or wide]


cdef intp source_lead(const Plan* plan) noexcept:
    """The hardware's prefetcher loses a stream of narrow rows each time a block is decoded."""
    cdef intp step = plan.source.entries.strides[0]
    if (plan.far_source or not plan.unstaged or plan.source.entries.ndim != 1 or step == 0
            or plan.decoder.count < BLOCK):
        return 0
    return step * (STREAM_AHEAD // min(magnitude(step), <intp>LINE))


cdef object attach_all(
    Plan* plan, cnp.ndarray target, int axis, Indices indices, cnp.ndarray source,
    str source_name, cnp.ndarray scale, cnp.ndarray sink
):
    """Checks the shapes. Returns what the caller must keep alive while it uses the plan."""
    cdef Frame frame
    cdef int gathered
    frame_around(&frame, indices, target, axis)
    attach_around(&plan.target, &frame, target, axis, <int>len(indices.arrays))
    if indices.gather is not None:
        gathered = source.ndim - 1 - (frame.ndim - frame.last)
        if gathered < 0 or not attach_around(&plan.source, &frame, source, gathered, 1):
            refuse(source_name, source, &frame, "after gather broadcast to")
        plan.gather_step = source.strides[gathered]
    elif not attach(&plan.source, &frame, frame.ndim, source):
        refuse(source_name, source, &frame, "broadcast to")
    plan.scale.data = plan.sink.data = NULL
    plan.unscreened = plan.crossing = False
    plan.recipe.watch = NULL
    if scale is not None and not (
            scale.ndim in (0, frame.ndim) and attach(&plan.scale, &frame, frame.ndim, scale)):
        refuse("scale", scale, &frame, FULL_RANK)
    if sink is not None:
        attach(&plan.sink, &frame, frame.ndim, sink)
    return prepare_decoder(
        &plan.decoder, indices, &frame, <intp*>target.shape + axis, <intp*>target.strides + axis)


cdef object make_plan(
    Plan* plan, const Recipe* recipe, cnp.ndarray target, int axis, Indices indices,
    cnp.ndarray source, str source_name, cnp.ndarray scale
):
    """Returns what the caller must keep alive."""
    storage = attach_all(plan, target, axis, indices, source, source_name, scale, None)
    plan.recipe, plan.consume = recipe[0], apply_block
    if recipe.loaded == table.TIME:
        plan.target.kind = plan.source.kind = table.TIME
    elif recipe.op == Op.ASSIGN and plan.source.kind == plan.target.kind != table.C128:
        move_as_integers(plan)
    take_row(plan, 0)
    group_planes(plan)
    find_far_source(plan)
    choose_loops(plan, cnp.PyArray_SIZE(source) == 1)
    plan.lead = source_lead(plan)
    if crossing_pays(plan):
        plan.crossing, plan.far, plan.far_source, plan.lead = True, False, False, 0
        plan.direct = NULL
        note(BY_CROSSING)
    return storage
