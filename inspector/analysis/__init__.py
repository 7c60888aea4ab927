"""Conversations, id correlation, rules, limits and portability. No I/O."""
