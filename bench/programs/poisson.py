"""scikit-fem: Poisson's equation on a tetrahedral mesh, refined five times"""

import numpy as np
from clock import measure
from skfem import Basis, ElementTetP1, MeshTet, condense, solve
from skfem.models.poisson import laplace, unit_load
from skfem.utils import solver_iter_pcg


def job() -> list[np.ndarray]:
    basis = Basis(MeshTet().refined(5), ElementTetP1())
    system = condense(laplace.assemble(basis), unit_load.assemble(basis), D=basis.get_dofs())
    return [solve(*system, solver=solver_iter_pcg())]


measure(job)
