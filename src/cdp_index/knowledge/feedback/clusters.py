"""Grouping unit vectors, in time and memory that grow only in step with their number."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
# Groups are found among this many rows. Each further row joins the nearest group, or none.
SAMPLE = 2000


def cluster(
    count: int, rows: Callable[[int, int], Matrix], least: float
) -> list[list[tuple[int, float]]]:
    """Return groups of (row, closeness to its group), whose mean cosine is at least `least`.

    `rows` gives the vectors from one row up to another. The first rows must be a fair sample.
    """
    sample = rows(0, SAMPLE)
    found = [members for members in _average_linkage(sample, least) if len(members) > 1]
    if not found:
        return []
    centres = np.stack([sample[members].mean(axis=0) for members in found])
    groups = [
        list(zip(members, _rounded(sample[members] @ centre).tolist(), strict=True))
        for members, centre in zip(found, centres, strict=True)
    ]
    for start in range(SAMPLE, count, SAMPLE):
        scores = _rounded(rows(start, start + SAMPLE) @ centres.T)
        for offset, best in enumerate(scores.argmax(axis=1).tolist()):
            if scores[offset, best] >= least:
                groups[best].append((start + offset, float(scores[offset, best])))
    return groups


def _average_linkage(vectors: Matrix, least: float) -> list[list[int]]:
    """Merge mutual nearest neighbours, found by following a chain of them."""
    scores = _rounded(vectors @ vectors.T)
    scores = np.maximum(scores, scores.T)
    np.fill_diagonal(scores, -np.inf)
    live = {row: [row] for row in range(len(vectors))}
    done: list[list[int]] = []
    chain: list[int] = []
    while live:
        chain = chain or [next(iter(live))]
        last = chain[-1]
        near = int(scores[last].argmax())
        if scores[last, near] < least:
            # Merging others only averages its scores, so it can never qualify later.
            done.append(live.pop(chain.pop()))
        elif len(chain) > 1 and scores[last, chain[-2]] >= scores[last, near] - 1e-6:
            near = chain[-2]
            del chain[-2:]
            share = len(live[last]) / (len(live[last]) + len(live[near]))
            scores[near] = scores[:, near] = share * scores[last] + (1 - share) * scores[near]
            live[near] += live.pop(last)
        else:
            chain.append(near)
            continue
        scores[last] = scores[:, last] = -np.inf
    return done


def _rounded(scores: Matrix) -> Matrix:
    # The last digits differ between processors, and must not decide a tie.
    return np.round(scores, 4)
