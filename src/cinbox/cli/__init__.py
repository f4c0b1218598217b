"""The cinbox command."""
