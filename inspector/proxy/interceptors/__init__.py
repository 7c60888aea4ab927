"""What steps into the traffic: replay and breakpoints. Plain recording has none of it."""
