"""ihist, which counts the pixels of images."""

from importlib.metadata import version

import ihist

from ..inputs import Array
from . import Spellings

VERSION = version("ihist")


def image_bins(pixels: Array, bits: int) -> Spellings:
    return {"histogram": lambda: ihist.histogram(pixels, bits=bits)}
