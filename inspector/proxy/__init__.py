"""The recorder, TLS interception, the replay server and resending.

Forwarding runs in a process of its own (`worker`), which only relays bytes and appends to the
session file. Analysis and the app read that file, so neither can delay or break the traffic.
"""
