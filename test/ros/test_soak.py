from ros.rig import STOP
from ros.soak import Soak
from ros.stack import Stack


def test_a_minute_of_faulty_messages_gives_no_crash_and_no_motion_on_stale_input(ros, monkeypatch):
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    with Stack("ros.stamped_commands:=true") as stack, Soak(stack) as rig:
        rig.begin_patrol()
        rig.soak(60)
        assert stack.is_running(), stack.log
        assert not rig.stale_motions() and not len(rig.wild_commands())
        assert rig.spells >= 10 and any(status.startswith("stopped") for status in rig.statuses)
        assert sum(command != STOP for command in rig.commands_since(0)) > len(rig.commands) / 3
        warming, _, driving = stack.log.partition("ready:")
        assert "[cache]" in warming and "[cache]" not in driving  # no kernel is compiled or loaded on the move
