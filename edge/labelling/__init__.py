"""Pictures worth labelling, and first labels for people to correct."""
