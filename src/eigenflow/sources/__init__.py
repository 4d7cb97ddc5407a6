"""Where a table comes from, and the digest of its content."""
