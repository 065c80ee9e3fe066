"""The three small networks, and the two large ones that teach them. Only this package needs torch."""
