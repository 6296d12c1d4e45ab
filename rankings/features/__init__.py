"""What the models see of a record."""
