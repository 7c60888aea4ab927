"""Conversations and id correlation, as a read-only graph of turns and steps. No I/O."""
