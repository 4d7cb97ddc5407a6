"""Whether rows keep their nearest neighbours in fewer dimensions, and the projection for it."""
