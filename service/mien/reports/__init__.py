"""Results as people read them: pictures, tables and the meeting report."""
