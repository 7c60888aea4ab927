"""Playing a session back in time."""

from inspector.analysis.playback import Playback
from inspector.tui.state.session import SessionState

_SLOWEST, _FASTEST = 1 / 16, 64


def _playback(state: SessionState) -> Playback | None:
    selection, turn = state.selection, state.selection.turn
    if selection.playback is None and state.session.turns:
        selection.set_filter("")
        selection.playback, selection.following = Playback(state.session.turns), False
        selection.playback.seek(selection.playback.index_of(turn) if turn else 0, to_end=False)
    return selection.playback


def _show_moment(state: SessionState, playback: Playback) -> None:
    state.selection.index, state.sought = playback.begun - 1, None
    state.count_statistics()
    state.rebuild()


def play(state: SessionState) -> None:
    if playback := _playback(state):
        playback.clock = 0 if playback.clock >= playback.length else playback.clock
        playback.playing ^= True
        _show_moment(state, playback)


def step(state: SessionState, direction: int) -> None:
    if playback := _playback(state):
        playback.playing = False
        playback.step_event(direction)
        _show_moment(state, playback)


def speed(state: SessionState, factor: float) -> None:
    if playback := state.selection.playback:
        playback.speed = min(_FASTEST, max(_SLOWEST, playback.speed * factor))
