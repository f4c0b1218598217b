"""The embedding API; the package re-exports its names."""
