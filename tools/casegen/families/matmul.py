"""Matrix products."""

import math

from casegen.draw import Draw
from casegen.family import cases
from casegen.graph import Outputs

# On both sides of the edges of register tiles and cache blocks, for every instruction set.
ROWS = (1, 2, 3, 4, 5, 6, 7, 8, 11, 12, 13, 25, 47, 97, 145, 257)
COLUMNS = (1, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 48, 63, 64, 65, 129, 200, 515)
DEPTHS = (1, 2, 3, 7, 16, 33, 127, 255, 256, 257, 385, 513, 1030)


@cases("MatMul", count=64)
def broadcasts(d: Draw) -> Outputs:
    element = d.type()
    batch = [d.pick(1, 2, 2, 3, 3, 0 if d.chance(0.3) else 4) for _ in range(d.integer(0, 3))]
    rows, depth, columns = (0 if d.chance(0.05) else d.pick(1, 2, 3, 5, 8, 17) for _ in range(3))
    left = [depth] if d.chance(0.15) else [*d.broadcast_from(batch), rows, depth]
    right = [depth] if d.chance(0.15) else [*d.broadcast_from(batch), depth, columns]
    d.tolerance(magnitude=math.sqrt(depth))
    return d.node(d.array(left, element), d.array(right, element))


@cases("MatMul", count=4 * len(COLUMNS), since=13)
def tile_edges(d: Draw) -> Outputs:
    columns, rows, depth = d.each(*COLUMNS), d.pick(*ROWS), d.pick(*DEPTHS)
    weights = d.array([depth, columns], low=-1, high=1)
    right = d.constant(weights) if d.each(True, False) else d.input(weights)
    d.tolerance(magnitude=math.sqrt(depth) / 3)
    return d.node(d.input(d.array([rows, depth], low=-1, high=1)), right)


@cases("MatMul", count=8, since=13)
def special_values(d: Draw) -> Outputs:
    """A NaN or an infinity must reach the sums that it is part of, and no others."""
    left, right = d.array([7, 9]), d.array([9, 19])
    d.pick(left, right)[d.integer(0, 6), d.integer(0, 8)] = d.each(math.nan, math.inf)
    d.tolerance(magnitude=3)
    return d.node(left, right)


@cases("MatMul", count=4)
def shapes_do_not_fit(d: Draw) -> Outputs:
    left, right = d.each(([2, 3], [4, 5]), ([3], [4]), ([2, 1, 3], [3, 3, 1]), ([], [1, 1]))
    d.fails(str(left))
    return d.node(d.input(d.array(left), left), d.array(right))
