"""What a judged results file says, in memory."""
