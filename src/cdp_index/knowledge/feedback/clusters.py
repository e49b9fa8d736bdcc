"""Grouping unit vectors, in time and memory that grow only in step with their number."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
Rows = Callable[[int, int], Matrix]
Labels = NDArray[np.intp]
# Groups are found among this many rows. Each further row joins the nearest group, or none.
SAMPLE = 2000
MOST_GROUPS = 40
_ROUNDS = 8
# Near-copies always part well, so each further group must raise the silhouette by this share.
_GROUP_COST = 0.01


def cluster(count: int, rows: Rows, least: float) -> list[list[tuple[int, float]]]:
    """Return groups of (row, closeness), where each has a mean cosine of `least` to the others.

    `rows` gives the vectors from one row up to another. The first rows must be a fair sample.
    """
    if count < 2:
        return []
    sample = rows(0, SAMPLE)
    # Copies of one text would pass for the tightest of groups, and split their subject.
    distinct = np.stack(list({row.tobytes(): row for row in sample}.values()))
    labels = _nearest(sample, _settled(distinct, _best_cut(distinct, least)))
    sums, sizes = _sums(sample, labels), np.bincount(labels)
    own = (sample * (sums[labels] - sample)).sum(axis=1) / np.maximum(sizes[labels] - 1, 1)
    groups: list[list[tuple[int, float]]] = [[] for _ in sizes]
    for row, score in enumerate(_rounded(own).tolist()):
        if score >= least:
            groups[labels[row]].append((row, score))
    groups = [each for each in groups if len(each) > 1]
    if not groups:
        return []
    centres = np.stack([sample[[row for row, _ in each]].mean(axis=0) for each in groups])
    for start in range(SAMPLE, count, SAMPLE):
        batch = rows(start, start + SAMPLE)
        nearest = _nearest(batch, centres)
        scores = _rounded(np.einsum("ij,ij->i", batch, centres[nearest])).tolist()
        for row, (best, score) in enumerate(zip(nearest.tolist(), scores, strict=True), start):
            if score >= least:
                groups[best].append((row, score))
    return groups


def _best_cut(vectors: Matrix, least: float) -> Labels:
    """Cut Ward's tree where its groups stand furthest apart."""
    labels, count = np.arange(len(vectors)), len(vectors)
    cuts = [(0.0, labels.copy())] if count <= MOST_GROUPS else []
    for left, (_, kept, gone) in zip(range(count - 1, 0, -1), _ward(vectors), strict=True):
        labels[labels == labels[gone]] = labels[kept]
        if left <= MOST_GROUPS:
            cut = np.unique(labels, return_inverse=True)[1]
            cuts.append((_silhouette(vectors, cut, least) * (1 - _GROUP_COST) ** left, cut))
    return max(cuts, key=lambda each: each[0])[1]


def _ward(vectors: Matrix) -> list[tuple[float, int, int]]:
    """Return each merge's cost and a row of each side, cheapest first, by a neighbour chain."""
    squares = (vectors * vectors).sum(axis=1)
    costs = _rounded(squares[:, None] + squares - 2 * vectors @ vectors.T)
    costs = np.maximum(costs, costs.T)
    np.fill_diagonal(costs, np.inf)
    sizes = np.ones(len(vectors), np.float32)
    merges: list[tuple[float, int, int]] = []
    chain: list[int] = []
    while len(merges) < len(vectors) - 1:
        chain = chain or [int(sizes.argmax())]
        last = chain[-1]
        near = int(costs[last].argmin())
        if len(chain) < 2 or costs[last, chain[-2]] > costs[last, near]:
            chain.append(near)
            continue
        near = chain[-2]
        del chain[-2:]
        cost = costs[last, near]
        merges.append((float(cost), near, last))
        joined = (sizes + sizes[last]) * costs[last] + (sizes + sizes[near]) * costs[near]
        sizes[near] += sizes[last]
        costs[near] = costs[:, near] = (joined - sizes * cost) / (sizes + sizes[near])
        costs[last] = costs[:, last] = np.inf
        sizes[last] = 0
    return sorted(merges, key=lambda merge: merge[0])


def _silhouette(vectors: Matrix, labels: Labels, least: float) -> float:
    """Say how much nearer rows are to their own group than to the next, or than `least`."""
    sizes, every = np.bincount(labels), np.arange(len(vectors))
    totals = vectors @ _sums(vectors, labels).T
    own = (totals[every, labels] - (vectors * vectors).sum(axis=1)) / np.maximum(sizes - 1, 1)[
        labels
    ]
    means = totals / sizes
    means[every, labels] = least
    other = means.max(axis=1)
    gain = (own - other) / np.maximum(1 - np.minimum(own, other), 1e-3)
    return round(float(np.where(sizes[labels] > 1, gain, 0).mean()), 4)


def _settled(vectors: Matrix, labels: Labels) -> Matrix:
    """Return the centres once each row has moved to its nearest, which mends early mistakes."""
    for _ in range(_ROUNDS):
        labels = _nearest(vectors, _sums(vectors, labels))
    return _sums(vectors, labels)


def _nearest(vectors: Matrix, centres: Matrix) -> Labels:
    lengths = np.maximum(np.linalg.norm(centres, axis=1), 1e-6)
    labels: Labels = _rounded(vectors @ centres.T / lengths).argmax(axis=1)
    return labels


def _sums(vectors: Matrix, labels: Labels) -> Matrix:
    sums: Matrix = (np.arange(labels.max() + 1)[:, None] == labels).astype(np.float32) @ vectors
    return sums


def _rounded(scores: Matrix) -> Matrix:
    # The last digits differ between processors, and must not decide a tie.
    return np.round(scores, 4)
