"""Tools for people who write CIN. They stand on the front end, and none has a parser of its own."""
