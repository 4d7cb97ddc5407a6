"""The one gate that every table passes: fetch, read, type the columns, give them roles."""
