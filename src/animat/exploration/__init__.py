"""State counts and intrinsic rewards."""
