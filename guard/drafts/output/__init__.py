"""The report in each format that `check` can write."""
