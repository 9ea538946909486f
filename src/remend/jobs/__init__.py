"""Progress reports and the thread pool."""
