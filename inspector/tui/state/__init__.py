"""What the app shows, with no widgets. `SessionState` owns all of it."""
