"""Optimal assignment over a sparse set of pairs, by shortest augmenting paths. SciPy's cannot run in a kernel."""

from typing import Annotated

import numpy as np

from crowdnav_occ.jit import finite_kernel
from crowdnav_occ.records import Record

MAX_ROWS = 1200
MAX_COLUMNS = 512
MAX_PAIRS = 16_384
_FAR = 1e30


class Assignment(Record):
    start: Annotated[np.ndarray, "i4", MAX_ROWS + 1]  # row k's pairs are start[k] to start[k + 1]
    column: Annotated[np.ndarray, "i4", MAX_PAIRS]
    cost: Annotated[np.ndarray, "f8", MAX_PAIRS]  # relative to leaving the row unassigned, so only negative ones matter
    column_of: Annotated[np.ndarray, "i4", MAX_ROWS]  # the answer; -1: unassigned
    row_of: Annotated[np.ndarray, "i4", MAX_COLUMNS]
    row_price: Annotated[np.ndarray, "f8", MAX_ROWS]  # the dual variables
    column_price: Annotated[np.ndarray, "f8", MAX_COLUMNS]
    distance: Annotated[np.ndarray, "f8", MAX_COLUMNS]  # the rest is the search's scratch space
    reached_from: Annotated[np.ndarray, "i4", MAX_COLUMNS]
    settled: Annotated[np.ndarray, "u1", MAX_COLUMNS]
    touched: Annotated[np.ndarray, "i4", MAX_COLUMNS]


@finite_kernel
def solve(problem: Assignment, rows: int, columns: int) -> None:
    """Fill `column_of` and `row_of` with the assignment of least total cost."""
    for column in range(columns):
        problem.row_of[column], problem.column_price[column] = -1, 0.0
        problem.distance[column], problem.settled[column] = _FAR, False
    for row in range(rows):
        problem.column_of[row], problem.row_price[row] = -1, 0.0
        if problem.start[row + 1] > problem.start[row]:
            _add_row(problem, row)


@finite_kernel
def _add_row(problem: Assignment, new_row: int) -> None:
    """Dijkstra from the new row to a free column, or to a row that is best left unassigned."""
    row, reached, touched = new_row, 0.0, 0
    dropped_row, dropped_at = new_row, _FAR
    while True:
        base = reached - problem.row_price[row]
        if base < dropped_at:
            dropped_row, dropped_at = row, base
        for pair in range(problem.start[row], problem.start[row + 1]):
            column = problem.column[pair]
            distance = base + problem.cost[pair] - problem.column_price[column]
            if distance < problem.distance[column] and not problem.settled[column]:
                if problem.distance[column] == _FAR:
                    problem.touched[touched] = column
                    touched += 1
                problem.distance[column], problem.reached_from[column] = distance, row
        nearest, reached = -1, dropped_at
        for k in range(touched):
            column = problem.touched[k]
            if problem.distance[column] < reached and not problem.settled[column]:
                nearest, reached = column, problem.distance[column]
        if nearest < 0 or problem.row_of[nearest] < 0:
            break
        problem.settled[nearest] = True
        row = problem.row_of[nearest]

    problem.row_price[new_row] += reached
    for k in range(touched):
        column = problem.touched[k]
        if problem.settled[column]:
            problem.row_price[problem.row_of[column]] += reached - problem.distance[column]
            problem.column_price[column] -= reached - problem.distance[column]
        problem.distance[column], problem.settled[column] = _FAR, False
    if nearest < 0:
        nearest, problem.column_of[dropped_row] = problem.column_of[dropped_row], -1
    while nearest >= 0:
        row = problem.reached_from[nearest]
        problem.row_of[nearest] = row
        nearest, problem.column_of[row] = problem.column_of[row], nearest
