"""The team stack of docker-compose.yml: its settings, and checks that it works."""
