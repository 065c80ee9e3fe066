"""The GPU back end. Each `.cu` file is the twin of the numba module of the same name, and tests hold them together."""
