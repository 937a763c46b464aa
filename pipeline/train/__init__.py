"""Training. `launch` starts the ranks, `rank` is one rank's life, and `stage` is the loop that they run together."""
