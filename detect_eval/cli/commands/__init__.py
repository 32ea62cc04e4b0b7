"""One module a subcommand, which defines `run`. What needs numpy is imported there, for a quick --help."""
