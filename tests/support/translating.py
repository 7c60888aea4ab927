from inspector.translation import checking


def check_translation(session, target):
    """For a session that is small enough to be one part."""
    [translated], losses, _ = checking.check_translation(session, target, lambda part, _: [part])
    return translated, losses
