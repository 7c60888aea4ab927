import pytest

from inspector.model.errors import InspectorError
from inspector.proxy.messages import Settings, check_breakpoints, unread_advice


def test_known_breakpoints_are_kept():
    assert check_breakpoints(["error", "always", "tool:a"]) == ("error", "always", "tool:a")


@pytest.mark.parametrize("condition", ["errors", "tool:", "mytool:a"])
def test_a_breakpoint_that_could_never_hold_is_refused(condition):
    with pytest.raises(InspectorError, match=f"^unknown breakpoint '{condition}'; use error, al"):
        check_breakpoints([condition])


def test_the_address_is_one_that_a_client_can_use():
    addresses = [Settings(host=host, port=8).address for host in ("::", "0.0.0.0", "::1", "box")]
    assert addresses == ["127.0.0.1:8", "127.0.0.1:8", "[::1]:8", "box:8"]


def test_unread_hosts_are_named_once_and_up_to_eight():
    advice = "went by unread: {}. If a model is there, --decrypt {} records it"
    assert unread_advice(["a", "a"]) == advice.format("a", "a")
    assert unread_advice("abcdefghi") == advice.format("a, b, c, d, e, f, g, h and 1 more", "HOST")
