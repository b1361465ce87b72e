"""From rays to answers: scenes, hits, episodes, several cameras, labels and personal corrections."""
