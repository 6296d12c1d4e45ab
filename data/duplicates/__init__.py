"""Which records are the same study."""
