"""Draws a results file that p11bench has judged, beside figures from other tools."""
