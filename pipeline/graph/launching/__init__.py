"""The train stage's launcher. `launch` starts the ranks, and `rank` is one rank's life."""
