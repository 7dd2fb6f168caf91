"""How the starter model and its atlas are made, from archives of the whole world."""
