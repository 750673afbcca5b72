"""Starts a kernel in Triton's interpreter so that a stray access or a race between programs shows.

The interpreter runs programs in order, and lets any load pass. So each kernel runs twice: forward
with every argument just before an unreadable page, and backward with each just after one.
"""

import contextlib
import ctypes
import json
import mmap
import os
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from triton.runtime.interpreter import interpreter_builder

from cyops.torch._gpu import launching

PAGE = mmap.PAGESIZE
LIBC = ctypes.CDLL(None)
plain_start = launching.start


def span_of(tensor):
    """The memory from its first cell to its last, as bytes."""
    cells = 1 + sum(step * (n - 1) for step, n in zip(tensor.stride(), tensor.shape, strict=True))
    return tensor.as_strided((cells if tensor.numel() else 0,), (1,)).view(torch.uint8)


def guarded(tensor, at_end):
    span = span_of(tensor)
    pages = -(-max(len(span), 1) // PAGE)
    memory = mmap.mmap(-1, (pages + 2) * PAGE)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for page in 0, pages + 1:
        assert LIBC.mprotect(ctypes.c_void_p(address + page * PAGE), ctypes.c_size_t(PAGE), 0) == 0
    if not len(span):
        return tensor  # its address is 0
    offset = (pages + 1) * PAGE - len(span) if at_end else PAGE
    copy = torch.frombuffer(memory, dtype=torch.uint8, count=len(span), offset=offset).copy_(span)
    return copy.view(tensor.dtype).as_strided(tensor.shape, tensor.stride())


def reversed_grid(programs):
    forward = interpreter_builder.set_grid_idx
    return mock.patch.object(
        interpreter_builder, "set_grid_idx", lambda x, y, z: forward(programs - 1 - x, y, z)
    )


def record(function, arguments, constants):
    """Note the specialisation for compiling.py, which needs a process without the interpreter."""
    kinds = [
        str(each.dtype)[6:] if torch.is_tensor(each) else each and 1 + (abs(each) >> 31 > 0) * 2**40
        for each in arguments
    ]
    values = {k: v if isinstance(v, int | str | None) else [v.name] for k, v in constants.items()}
    line = [
        function.fn.__module__,
        function.fn.__name__,
        [1 if k == 0 else k for k in kinds],
        values,
    ]
    with Path(os.environ["CYOPS_LAUNCHES"]).open("a") as launches:
        launches.write(json.dumps(line) + "\n")


@np.errstate(all="ignore")
def checked_start(function, programs, arguments, constants):
    if "CYOPS_LAUNCHES" in os.environ:
        record(function, arguments, constants)
    outcomes = []
    for backward in False, True:
        copies = [guarded(a, not backward) if torch.is_tensor(a) else a for a in arguments]
        with reversed_grid(programs) if backward else contextlib.nullcontext():
            plain_start(function, programs, copies, constants)
        outcomes.append([span_of(copy) for copy in copies if torch.is_tensor(copy)])
    originals = [span_of(each) for each in arguments if torch.is_tensor(each)]
    changes = [
        (original, first)
        for original, first in zip(originals, outcomes[0], strict=True)
        if not torch.equal(original, first)
    ]
    assert all(map(torch.equal, *outcomes)), f"{function.fn.__name__} depends on the grid's order"
    for original, first in changes:
        original.data.copy_(first)
