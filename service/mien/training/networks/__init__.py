"""The three small networks. Only this package needs torch."""
