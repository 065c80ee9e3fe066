"""Find, fit and describe: the one sequence for stills, streams, training and timing, and what it can return."""
