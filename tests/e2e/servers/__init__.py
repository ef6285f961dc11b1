"""Key services on loopback: the real Vault and PyKMIP, and test servers of our own."""
