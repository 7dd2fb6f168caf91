"""Connected components. SciPy has them too, but every `score` needs them, and it loads slowly."""

import numpy as np

from firesift.core.cells import Ints


def connected(count: int, one: Ints, other: Ints) -> Ints:
    """For each of `count` nodes, the lowest node that a chain of the pairs leads to."""
    lowest = np.arange(count)
    while len(one):
        np.minimum.at(lowest, np.maximum(one, other), np.minimum(one, other))
        while (lowest != lowest[lowest]).any():
            lowest = lowest[lowest]
        one, other = lowest[one], lowest[other]
        apart = np.flatnonzero(one != other)
        one, other = one[apart], other[apart]
    return lowest
