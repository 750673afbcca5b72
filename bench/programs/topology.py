"""trimesh: load an STL of 330k triangles, and find its topology"""

import io

import trimesh
from clock import measure
from numpy.typing import ArrayLike

stl = trimesh.creation.icosphere(7).export(file_type="stl")


def job() -> list[ArrayLike]:
    mesh = trimesh.load_mesh(io.BytesIO(stl), "stl")
    return [mesh.faces, mesh.edges_unique, mesh.face_adjacency, mesh.is_watertight, mesh.body_count]


measure(job)
