"""The compiled loops. They import only numpy and numba, so a second process soon starts on compiling them.

Compiling counts against every cold run, so each is a plain loop of one signature that allocates nothing. Arguments
after `out` are scratch space.

Inner loops add or multiply by a comparison, as in `count += is_live`, where other code would have an `if`. Which way a
row goes cannot be guessed, and a processor pays for each branch that it guesses wrong.
"""

COLUMN, LOW, HIGH, LOOKUP, LEFT, RIGHT = range(6)
"""The fields of a tree's node. Bins from LOW to HIGH go left, unless LOOKUP is a place in `lookups`.

At a leaf COLUMN is -1 and LEFT is the leaf's place in `values`.
"""
BUCKETS = 65536
SCRAMBLE = 0x2545F4914F6CDD1D
"""The size of a scratch hash table, and the factor that spreads keys over one."""
