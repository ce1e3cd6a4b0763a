"""Quadratics in a person's point as matrix products, which is how many densities and moments are had at once."""

from collections.abc import Iterator
from functools import cache

import numpy as np

BLOCK = 200_000  # numbers in the terms of one block of people, which then stay in the cache


def people_first(array: np.ndarray) -> np.ndarray:
    """As NumPy's linear algebra takes a stack of matrices."""
    return np.moveaxis(array, -1, 0)


def people_last(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(array, 0, -1))


@cache
def triangle(size: int) -> tuple[np.ndarray, ...]:
    """The rows and columns of a lower triangle, with its diagonal."""
    return np.tril_indices(size)


def quadratic_terms(points: np.ndarray) -> np.ndarray:
    """1, each coordinate, and each product of two: (people, terms, draws), from `points` (draws, Q, people)."""
    draws, size, people = points.shape
    rows, columns = triangle(size)
    terms = np.empty((1 + size + len(rows), people, draws))
    terms[0] = 1
    coordinates = terms[1 : 1 + size]
    coordinates[:] = points.transpose(1, 2, 0)
    for product, row, column in zip(terms[1 + size :], rows, columns, strict=True):
        np.multiply(coordinates[row], coordinates[column], out=product)
    return terms.swapaxes(0, 1)


def in_blocks(points: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """A few people at a time, and their `quadratic_terms`. Everyone's at once could take gigabytes."""
    draws, size, people = points.shape
    count = max(1, 2 * BLOCK // (draws * (size + 1) * (size + 2)))
    for first in range(0, people, count):
        block = slice(first, first + count)
        yield block, quadratic_terms(points[..., block])


def distance_polynomial(mean: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """The squared Mahalanobis distance from `mean` (..., Q), as coefficients of `quadratic_terms`."""
    rows, columns = triangle(mean.shape[-1])
    pull = np.einsum("...qr,...r->...q", precision, mean)
    products = precision[..., rows, columns] * np.where(rows == columns, 1, 2)
    products = np.broadcast_to(products, (*pull.shape[:-1], len(rows)))
    return np.concatenate([(pull * mean).sum(axis=-1, keepdims=True), -2 * pull, products], axis=-1)


def symmetric(entries: np.ndarray, size: int) -> np.ndarray:
    """The symmetric matrices (..., size, size) that have these `entries` in their `triangle`."""
    rows, columns = triangle(size)
    matrices = np.empty((*entries.shape[:-1], size, size))
    matrices[..., rows, columns] = entries
    matrices[..., columns, rows] = entries
    return matrices
