"""The `vizbow` command. `main` only declares the commands, so that `--help` loads nothing."""
