"""The option --sample, which thins out the tests that take the product of several lists of cases.

Every value of every parameter still runs, and so every method and thread count does.
"""

import collections
import random


def sample_of(items, seed):
    by_function, kept = collections.defaultdict(list), set()
    for item in items:
        by_function[item.nodeid.partition("[")[0]].append(item)
    for name, cases in by_function.items():
        random.Random(f"{seed} {name}").shuffle(cases)
        kept.update(covering(cases))
    return [item for item in items if item in kept]


def covering(cases):
    """Each that is chosen has the most values that none before it had."""
    unseen = {case: set(values_of(case)) for case in cases}
    while unseen:
        best = max(unseen, key=lambda case: len(unseen[case]))
        yield best
        seen = unseen.pop(best)
        unseen = {case: left for case, values in unseen.items() if (left := values - seen)}


def values_of(case):
    # The id names a value for each list, in a way that is the same in every process.
    return enumerate(case.callspec._idlist) if hasattr(case, "callspec") else ()
