"""Reports and a regression gate for p11bench results files."""
