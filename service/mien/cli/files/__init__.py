"""How `mien analyze` gets from files to tables and pictures."""
