"""Each module turns results into one part of the report."""
