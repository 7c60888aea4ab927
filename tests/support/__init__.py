"""What the tests share: scripted traffic, a loopback provider, and agents on the real SDKs."""
