"""Progress, threads, the cluster and the cache."""
