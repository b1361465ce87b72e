"""What Eyeline stores, reads and writes."""
