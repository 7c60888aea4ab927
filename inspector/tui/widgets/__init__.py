"""The widgets. They draw what they are given, and report the mouse by message."""
