"""Translation between dialects, and what it tells about moving a loop to another provider."""
