"""The command line. Commands import what they need when called, so `--help` is quick."""
