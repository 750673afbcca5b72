"""Logits, weights and masks, in the forms that frameworks hold them in."""


cdef cnp.ndarray as_weights(object value, str name, Kind* kind):
    """Also gives their kind. NumPy has no bfloat16, so such a tensor's bits come as int16."""
    cdef bint bits = False
    if not cnp.PyArray_CheckExact(value):
        torch = sys.modules.get("torch")
        if isinstance(value, getattr(torch, "Tensor", ())):
            bits = value.dtype == torch.bfloat16
            value = value.detach().view(torch.int16) if bits else value.detach()
    cdef cnp.ndarray values = as_array(value, name)
    kind[0] = Kind.BF16 if bits else number_kind(values.descr, name)
    if is_complex(kind[0]):
        raise TypeError(f"{name} has dtype {values.dtype}, but must be real")
    return values


cdef cnp.ndarray as_doubles(object part, Kind kind):
    """Any part of what `as_weights` gave."""
    if kind == Kind.BF16:
        part = np.asarray(part.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return part.astype(np.float64)


cpdef cnp.ndarray read_mask(object value):
    cdef cnp.ndarray flags = as_array(value, "mask")
    if isinstance(value, list) and is_integer(array_kind(flags)) and flags.size and (
            -2 ** 31 <= int(flags.min()) and int(flags.max()) < 2 ** 32):
        flags = flags.astype(np.uint32)
    return flags


cpdef tuple mask_shape(object flags, tuple shape):
    """What the mask must broadcast to. Only its dtype and its shape are read."""
    if flags.dtype == bool:
        return shape
    if flags.dtype.kind not in "iu" or flags.dtype.itemsize != 4:
        raise TypeError(
            f"mask has dtype {flags.dtype}, but must be bool, or int32 with a bit for each class")
    last = len(shape) - 1
    words = (shape[last] + 31) // 32
    if flags.shape[flags.ndim - 1:] != (words,):
        short = flags.ndim and flags.shape[flags.ndim - 1] < words
        raise ValueError(
            f"mask has shape {flags.shape}, but as int32 its last axis must have length {words}: a "
            f"bit for each of {shape[last]} classes; " + (
                "for a padded vocabulary, pad it with zero words" if short
                else "for a flag for each class, pass bool"))
    return (*shape[:last], words)


cdef cnp.ndarray attach_mask(Mask* mask, object value, tuple shape):
    """Returns it with the batch's shape. The caller must keep that alive."""
    cdef cnp.ndarray flags = read_mask(value)
    needed = mask_shape(flags, shape)
    if shape_of(flags) != needed:
        check_broadcast("mask", shape_of(flags), needed)
        flags = np.broadcast_to(flags, needed)
    attach_flat(&mask.flags, flags)
    mask.packed, mask.row_length = array_kind(flags) != Kind.BOOL, flags.shape[flags.ndim - 1]
    return flags


cdef cnp.ndarray allowed_in(cnp.ndarray flags, object row, object classes):
    """One row of a mask as bools, for a message."""
    if array_kind(flags) == Kind.BOOL:
        return flags[row]
    numbers = np.arange(classes)
    return flags[row][numbers // 32] >> numbers % 32 & 1 != 0


cpdef cnp.ndarray read_doubles(object value, str name):
    cdef Kind kind
    cdef cnp.ndarray values = as_weights(value, name, &kind)
    return values if kind == Kind.F64 else as_doubles(values, kind)
