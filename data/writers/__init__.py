"""Files that we write for people and for other programs."""
