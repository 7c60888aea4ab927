"""All that keeps secrets and private data out of files, screens and exports. No I/O."""
