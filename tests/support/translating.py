from inspector.translation.checking import TranslationCheck


def check_translation(session, target):
    """For a session that is small enough to be one part."""
    check = TranslationCheck(session, target)
    [translated] = check.parts()
    return translated, check.translator.losses
