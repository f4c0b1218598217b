"""Source text, errors and options: what every other layer may import."""
