"""A scripted agent and a scripted provider, which meet through the real recorder."""
