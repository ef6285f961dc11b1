"""The first screen. Each module answers one of a buyer's questions in sentences."""
