"""Each of NumPy's functions that the kernels cover, and the sizes from which they are quicker."""

from cyops._core.compat import ext, histograms, searches, uniques
from cyops._core.compat.ext import Route

# The sizes are those at which the two took equally long, over common dtypes and options.
ROUTES = {
    "bincount": Route(ext.bincount),
    "digitize": Route(searches.digitize, 2000),
    "histogram": Route(histograms.histogram),
    "histogram2d": Route(histograms.histogram2d),
    "histogramdd": Route(histograms.histogramdd),
    "isin": Route(searches.isin, 1000),
    "searchsorted": Route(searches.searchsorted, 4000, place=1),
    "unique": Route(uniques.unique, 1000),
    "unique_all": Route(uniques.unique_all, 1000),
    "unique_counts": Route(uniques.unique_counts, 1000),
    "unique_inverse": Route(uniques.unique_inverse, 1000),
    "unique_values": Route(uniques.unique_values, 1000),
}
# A program that asked for no drop-in must not notice one, so these two keep closer to NumPy.
PATCHED = ROUTES | {
    "at": Route(ext.at_with_warnings),
    "histogram": Route(histograms.histogram_with_same_bits),
}
