"""One module for each subcommand of `hanying`, and what they share."""
