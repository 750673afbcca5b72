"""Lays a scatter's arrays over one frame, and finds its entries, rows and planes."""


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


cdef void move_as_integers(Walk* walk) noexcept:
    """Assigning like to like only moves bytes: as one integer, or as a row of them."""
    cdef intp size = walk.target.size
    cdef intp unit = min(size & -size, 8)
    cdef Operand* operand
    cdef int i
    c_assert(unit == size or not walk.decoder.batched)
    walk.recipe.loaded = kind_for(c"u", unit)
    for i in range(2):
        operand = &walk.source if i else &walk.target
        operand.kind, operand.size = walk.recipe.loaded, unit
        operand.planes.shape[operand.planes.ndim] = size // unit
        operand.planes.strides[operand.planes.ndim] = unit
        operand.planes.ndim += 1


cdef void take_row(Walk* walk, int first_axis) noexcept:
    """Make a row of the axes along which the target is contiguous and all others keep step.

    The planes' axes before `first_axis` are left out.
    """
    cdef Layout* axes = &walk.target.planes
    cdef bint grown = not walk.decoder.batched
    cdef Operand* operands[4]
    cdef int d, k, count = 2
    operands[0], operands[1] = &walk.target, &walk.source
    if walk.scale.data:
        operands[count] = &walk.scale
        count += 1
    if walk.sink.data:
        operands[count] = &walk.sink
        count += 1
    walk.width = 1
    while grown:
        grown = False
        for d in range(first_axis, axes.ndim):
            if axes.shape[d] <= 1 or axes.strides[d] != walk.width * walk.target.size:
                continue
            grown = True
            for k in range(count):
                if walk.width == 1:
                    operands[k].column_step = operands[k].planes.strides[d]
                grown &= operands[k].planes.strides[d] == walk.width * operands[k].column_step
            if grown:
                walk.width *= axes.shape[d]
                for k in range(count):
                    operands[k].planes.shape[d] = 1
            break
    for k in range(count):
        coalesce(&operands[k].planes)
    walk.planes = count_of(axes)


cdef apply_loop find_apply(Op op, Kind cell, Kind update) except NULL:
    return <apply_loop>require_loop(
        <void*>loops.apply[<int>op][<int>cell][<int>update], update, cell)


cdef int require_stages(const Walk* walk, Kind product, Kind loaded) except -1:
    """The stages run without the GIL, so any loop that they lack must be missed here."""
    cdef Kind source = walk.source.kind, working
    if product != Kind.OPAQUE:
        working = working_kind(product)
        require_conversion(source, working)
        require_conversion(walk.scale.kind, working)
        find_apply(Op.MUL, working, working)
        source = working
    return require_conversion(source, loaded)


cdef object attach_all(
    Walk* walk, cnp.ndarray target, int axis, Indices indices, cnp.ndarray source,
    str source_name, cnp.ndarray scale, cnp.ndarray sink
):
    """Checks the shapes. Returns what the caller must keep alive while it uses the walk."""
    cdef Frame frame
    cdef int gathered
    frame_around(&frame, indices, target, axis)
    attach_around(&walk.target, &frame, target, axis, <int>len(indices.arrays))
    if indices.gather is not None:
        gathered = source.ndim - 1 - (frame.ndim - frame.last)
        if gathered < 0 or not attach_around(&walk.source, &frame, source, gathered, 1):
            refuse(source_name, source, &frame, "after gather broadcast to")
        walk.gather_step = source.strides[gathered]
    elif not attach(&walk.source, &frame, frame.ndim, source):
        refuse(source_name, source, &frame, "broadcast to")
    walk.scale.data = walk.sink.data = NULL
    walk.unscreened = False
    memset(&walk.loop, 0, sizeof(LoopChoice))
    walk.recipe.overflow = NULL
    if scale is not None and not (
            scale.ndim in (0, frame.ndim) and attach(&walk.scale, &frame, frame.ndim, scale)):
        refuse("scale", scale, &frame, FULL_RANK)
    if sink is not None:
        attach(&walk.sink, &frame, frame.ndim, sink)
    return prepare_decoder(
        &walk.decoder, indices, &frame, <intp*>target.shape + axis, <intp*>target.strides + axis)


cdef void convert_constant(Walk* walk) noexcept:
    cdef Operand* source = &walk.source
    if source.kind != walk.recipe.loaded:
        loops.convert[<int>source.kind][<int>walk.recipe.loaded](walk.constant, source.data, 1)
        source.data, source.kind = <char*>walk.constant, walk.recipe.loaded
        source.size = size_of(source.kind)


cdef object lay_out_scatter(
    Walk* walk, const Recipe* recipe, cnp.ndarray target, int axis, Indices indices,
    cnp.ndarray source, str source_name, cnp.ndarray scale
):
    """Returns what the caller must keep alive."""
    storage = attach_all(walk, target, axis, indices, source, source_name, scale, None)
    walk.recipe, walk.consume = recipe[0], apply_block
    if recipe.loaded == Kind.TIME:
        walk.target.kind = walk.source.kind = Kind.TIME
    elif recipe.op == Op.ASSIGN and walk.source.kind == walk.target.kind != Kind.C128:
        move_as_integers(walk)
    take_row(walk, 0)
    require_stages(walk, recipe.product if walk.scale.data else Kind.OPAQUE, walk.recipe.loaded)
    if cnp.PyArray_SIZE(source) == 1 and scale is None:
        convert_constant(walk)
    return storage
