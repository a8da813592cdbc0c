"""From measurements of plots to a trial: its field book, days, season and genotypes."""
