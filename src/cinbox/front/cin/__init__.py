"""The CIN front end: parse, declare, check, lower."""
