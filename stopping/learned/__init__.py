"""What the rules that learn from past reviews load."""
