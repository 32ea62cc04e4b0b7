"""One module a subcommand. Heavy libraries are imported inside `run`, so that --help stays quick."""
