"""Records that the stages, the readers and the writers share."""
