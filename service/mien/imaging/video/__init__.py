"""Video and its sound, in and out, through PyAV."""
