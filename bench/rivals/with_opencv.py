"""OpenCV."""

import cv2

from ..inputs import Array
from . import Spellings

VERSION = cv2.__version__


def image_bins(pixels: Array, bits: int) -> Spellings:
    n = 1 << bits
    return {"calcHist": lambda: cv2.calcHist([pixels], [0], None, [n], [0, n]).ravel()}
