"""What a scheduled study adds to a single one: drift, and champion against challenger."""
