"""Seeds, the bit generator, and the alias table that both kinds of sampler use."""
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from cyops._core.base.cyops_pool cimport POLL_WORK, Worker, stopped
from cyops._loops.base.support cimport intp
from cyops._loops.base.xoroshiro cimport Stream

from os import urandom

import numpy as np

include "seeds.pyx"
include "alias.pyx"
