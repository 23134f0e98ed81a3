"""Training on several machines, through Dask.

The `team` gives whole members to workers, for a table that each can hold. For a larger one,
`staging` leaves the rows spread over the workers, and `averaging` trains each member on them all.
"""
