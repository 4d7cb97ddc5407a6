"""Studies as one file, to move between stores."""
