"""What `fix` writes and says."""

from pathlib import Path

import click

from inspector.analysis.turn import Turn
from inspector.cli import output
from inspector.mending.fixing import Change, Mended, fix
from inspector.mending.records import Records
from inspector.mending.transcripts import mended_copy
from inspector.model.errors import InspectorError
from inspector.model.figures import plural
from inspector.model.jsontext import pretty
from inspector.privacy.display import escape_unsafe
from inspector.privacy.secrets import mask
from inspector.providers.limits import Profile
from inspector.rules.session import Session
from inspector.storage.folders import write_atomically

_MOST_LISTED = 40


def tell_of_changes(changes: list[Change]) -> None:
    for change in changes[:_MOST_LISTED]:
        label = output.styled(f"mended[{change.rule}]", "green", bold=True)
        said = f"{label} {output.styled(str(change.patch))}"
        click.echo("\n".join((said, *output.diff_lines(change.diff))), err=True)


def _tell(mended: Mended) -> None:
    tell_of_changes(mended.changes)
    for finding in mended.left[:_MOST_LISTED]:
        label = output.styled(f"left[{finding.rule}]", "red", bold=True)
        said = f"{finding.message}, at {finding.shown_pointer or 'the top'}. {finding.fix}"
        click.echo(f"{label} {output.styled(said)}", err=True)


def _tally(mended: Mended) -> str:
    return f"{plural(len(mended.changes), 'change')}, {plural(len(mended.left), 'error')} left"


def _new_path(name: str) -> Path:
    if (path := Path(name)).is_file():
        raise InspectorError(f"{name} exists; name a new file")
    return path


def write_request(session: Session, turn: Turn, destination: str | None) -> int:
    """Returns the exit status."""
    if not turn.request.raw:
        raise InspectorError(f"turn {turn.number} has no readable request")
    mended = fix(session, turn)
    whole = pretty(mended.body) + "\n"
    text = escape_unsafe(masked := mask(whole))
    if destination in (None, "-"):
        click.echo(text, nl=False)
    else:
        write_atomically(_new_path(str(destination)), [text])
    _tell(mended)
    if masked != whole:
        output.say("secrets in the request are written as [redacted:…]")
    if turn.exchange.rebuilt:
        output.say(f"the request is {turn.exchange.rebuilt}")
    if mended.unexplained:
        output.complain(f"turn {turn.number}: no patch meets the refusal: {mended.unexplained}")
    else:
        output.say(f"turn {turn.number}: {_tally(mended)}")
    return output.exit_status(bool(mended.left or mended.unexplained), session)


def write_transcript(name: str, writer: type[Records], profile: Profile, destination: str) -> int:
    path = _new_path(destination)
    copy = mended_copy(name, writer, profile, path)
    write_atomically(path, copy.lines)
    _tell(copy.mended)
    output.say(f"{destination}: {_tally(copy.mended)}. To go on from the copy:")
    click.echo(copy.how_to_resume)
    return 1 if copy.mended.left else 0
