"""The typed register IR, whose text form is CMS."""
