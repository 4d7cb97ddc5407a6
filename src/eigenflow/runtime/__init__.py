"""What every part needs of this machine: the home, locks, the cache, progress and addresses."""
