"""What a chart shows, and how matplotlib draws it."""
