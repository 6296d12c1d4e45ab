"""The mathematics behind the rules: urns, recapture, point processes and fits."""
