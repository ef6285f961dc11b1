"""The report's content, and the files that hold it."""
