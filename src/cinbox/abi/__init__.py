"""What the compile side and the run side agree on."""
