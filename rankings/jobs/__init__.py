"""Plans simulations, and runs them in worker processes or on Slurm."""
