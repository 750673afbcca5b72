"""The ops on CUDA tensors, as Triton kernels. `_cpu` has functions of the same names."""

from cyops.torch._gpu.counting import bincount
from cyops.torch._gpu.dots import gather_dot
from cyops.torch._gpu.encoding import one_hot
from cyops.torch._gpu.sampling import categorical
from cyops.torch._gpu.scattering import scatter
from cyops.torch._gpu.segments import segment_reduce, segment_softmax

__all__ = [
    "bincount",
    "categorical",
    "gather_dot",
    "one_hot",
    "scatter",
    "segment_reduce",
    "segment_softmax",
]
