"""People's labels, from the files of their labelling tools."""
