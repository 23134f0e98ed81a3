"""Tables that are larger than memory, taken a batch at a time.

`files` cuts CSV and Parquet files into parts, and `table` reads them all alike. A first pass draws
a `sample`, on which the table is profiled and validated. A second encodes every row into shuffled
`shards`, which the `learner` feeds to the ordinary training loop.
"""
