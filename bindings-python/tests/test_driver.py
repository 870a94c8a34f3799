import asyncio
import io
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import veyyon
from veyyon import AsyncDriver, Driver, Session, Usage

COMPLETE = ("goal", {"op": "complete"})


@pytest.fixture
def make(config, ran):
    def write(path, text=""):
        ran.append(path)
        file = Path(config["workspace"], path)
        file.parent.mkdir(parents=True, exist_ok=True)
        return file.write_text(text)

    def make(kind=Driver, settings=(), tools=(), **options):
        every = {
            "write": write,
            "read": lambda path: path,
            "deploy": lambda to="": ran.append(to),
            **dict(tools),
        }
        return kind(Session({**config, **dict(settings)}), tools=every, **options)

    return make


def one_turn(agent, text, *calls):
    turn = next(turns := agent.turns(text))
    with turn:
        results = [turn.call(*call) for call in calls]
    turns.close()
    return results


def goal(agent):
    return agent.session.view().goal


@pytest.mark.parametrize("kind", ["command", "function"])
def test_a_model_that_always_claims_completion_needs_the_check(make, tmp_path, kind):
    def fixed():
        return (tmp_path / "fixed").exists(), "still broken"

    agent = make()
    agent.set_goal("Fix it", checks=[fixed if kind == "function" else "test -e fixed || ! echo still broken"])
    claims = []
    for turn in agent.turns():
        with turn:
            turn.call("write", {"path": "fixed" if turn.id == 4 else f"try{turn.id}"})
            claims.append(turn.call(*COMPLETE))
    assert [(it.is_error, "still broken" in it) for it in claims] == [(True, True)] * 3 + [(False, False)]
    assert goal(agent).status == "complete"


@pytest.mark.parametrize("check", [lambda: 1, lambda: None, lambda: "failed", lambda: 1 / 0, "python:gone"])
def test_only_true_passes_a_function_check(make, check):
    agent = make(checks=[check])
    assert one_turn(agent, "/goal set Fix it", COMPLETE)[0].is_error
    assert goal(agent).status == "active"


def test_the_hosts_checks_hold_for_the_models_own_goal(make):
    agent = make(checks=[lambda: False])
    created, claimed = one_turn(agent, "Hello", ("goal", {"op": "create", "objective": "Mine"}), COMPLETE)
    assert (created.is_error, claimed.is_error) == (False, True)


def test_a_check_that_hangs_is_stopped(make):
    [result] = one_turn(make(checks=["sleep 60"], check_timeout=0.05), "/goal set Fix it", COMPLETE)
    assert "stopped after 0.05 seconds" in result


@pytest.mark.parametrize("settings", [{"host_sandbox": True}, {"resolve_links": False}])
def test_a_check_never_leaves_the_promised_place(make, tmp_path, settings):
    notices, performed = [], []
    agent = make(settings=settings, checks=["touch ran"], notify=notices.append)
    assert one_turn(agent, "/goal set Fix it", COMPLETE)[0].is_error
    assert any("perform=" in it.text and it.level == "error" for it in notices)
    agent = make(
        settings=settings, checks=["touch ran"], perform=lambda it: performed.append(it) or (True, "")
    )
    assert not one_turn(agent, "/goal set Fix it", COMPLETE)[0].is_error
    assert [(it.action.command, it.sandbox) for it in performed] == [("touch ran", "workspace-write")]
    assert not (tmp_path / "ran").exists()


def test_a_tool_learns_its_sandbox(make):
    [result] = one_turn(
        make(tools={"read": lambda path: veyyon.current_sandbox()}), "Hi", ("read", {"path": "a"})
    )
    assert result.value in list(veyyon.SandboxMode)
    assert veyyon.current_sandbox() is None


def test_a_plan_is_read_from_its_file_and_reviewed(make):
    seen = []
    agent = make(ask=lambda request: seen.append(request.body) or "approve")
    for turn in agent.turns("/plan Tidy up"):
        with turn:
            assert turn.call("write", {"path": "a"}).is_error
            turn.call("write", {"path": agent.session.view().plan_file, "text": "1. Sweep"})
            assert not turn.call("resolve", {"action": "apply"}).is_error
            assert "1. Sweep" in turn.context
            assert "resolve" not in [tool["name"] for tool in turn.tools]
    assert seen == ["1. Sweep"]


@pytest.mark.parametrize(
    ("reply", "runs"),
    [
        (True, True),
        ("allow_once", True),
        (False, False),
        (None, False),
        (("reject_with_feedback", "no"), False),
    ],
)
def test_replies(make, ran, reply, runs):
    [result] = one_turn(make(ask=lambda request: reply), "Go", ("deploy", '{"to": "prod"}'))
    assert (ran, result.is_error) == (["prod"] * runs, not runs)


def test_a_reply_that_fits_no_option_runs_nothing(make, ran):
    agent = make(ask=lambda request: "yes")
    with pytest.raises(veyyon.InputError, match="allow_once"):
        one_turn(agent, "Go", ("deploy", {}))
    assert (ran, agent.session.view().requests) == ([], [])


def test_with_no_ask_requests_are_dismissed_aloud(make, ran, capsys):
    assert one_turn(make(), "Go", ("deploy", {}))[0].is_error
    assert ran == []
    assert "no ask=" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("typed", "call", "expected"),
    [
        ("what\n 1 \n", ("deploy", {}), ""),
        ("REJECT_WITH_FEEDBACK\nnot today\n", ("deploy", {}), "not today"),
        ("teal\n", ("ask_user", {"question": "Colour?", "options": ["red"]}), "teal"),
        ("", ("deploy", {}), "dismissed"),
    ],
)
def test_ask_in_terminal(make, monkeypatch, typed, call, expected):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    [result] = one_turn(make(ask=veyyon.ask_in_terminal), "Go", call)
    assert expected in result if expected else not result.is_error


def test_the_models_mistakes_become_results(make):
    agent = make(
        tools={"read": lambda path: 1 / 0}, ask=lambda request: pytest.fail("nobody should be asked")
    )
    calls = [("read", {"path": "a"}), ("write", {"path": "a", "mode": 1}), ("write", "{oops"), ("nope", {})]
    results = one_turn(agent, "Go", *calls)
    for result, cause in zip(results, ["ZeroDivisionError", "mode", "JSON", "no tool 'nope'"], strict=True):
        assert result.is_error
        assert cause in result


def test_a_budget_steers_and_then_ends_even_a_loop_that_never_looks(make, ran):
    agent, steers = make(), []
    agent.set_goal("Spend", token_budget=250)
    for turn in agent.turns():
        with turn:
            for n in range(1000):
                turn.tokens_used(Usage(100, 0))
                turn.call("write", {"path": f"f{n}"})
                steers += turn.steering()
            pytest.fail("the loop was not stopped")
    assert (goal(agent).status, len(steers), len(ran), turn.running) == ("budget-limited", 1, 7, False)


@pytest.mark.parametrize(("error", "reason"), [(KeyboardInterrupt, "interrupted"), (ValueError, "errors")])
def test_an_exception_pauses_the_goal_and_is_raised(make, error, reason):
    agent = make()
    with pytest.raises(error):
        for turn in agent.turns("/goal set Fix it"):
            with turn:
                raise error
    assert goal(agent).stop_reason == reason
    assert one_turn(agent, "/goal resume", COMPLETE)[0].is_error is False


def test_an_interrupt_inside_a_tool_leaves_no_call_running(make):
    def read(path):
        raise KeyboardInterrupt

    agent = make(tools={"read": read})
    with pytest.raises(KeyboardInterrupt):
        one_turn(agent, "/goal set Fix it", ("read", {"path": "a"}))
    assert not one_turn(agent, "/goal resume", COMPLETE)[0].is_error


def test_a_rate_limit_is_waited_out(make):
    class Limited(Exception):
        status_code = 429

    agent, starts = make(), []
    for turn in agent.turns("/goal set Fix it"):
        with turn:
            starts.append(time.time())
            if len(starts) == 1:
                raise Limited
            turn.call(*COMPLETE)
    assert (len(starts), goal(agent).status) == (2, "complete")
    assert starts[1] - starts[0] >= 0.9


def test_a_wait_ends_at_the_users_pause_or_is_left_to_the_host(make):
    for agent in (make(max_wait=1), make()):
        for turn in agent.turns("/goal set Watch"):
            with turn:
                turn.call("goal", {"op": "pause", "resume_after_seconds": 3600})
            timer = threading.Timer(0.2, agent.send, ["/goal pause"])
            timer.start()
        waiting = agent.session.view().wake_at_ms is not None
        timer.join()
        assert (turn.id, waiting) == (1, agent._flow.host.max_wait == 1)


def test_a_stale_offer_is_never_run(make):
    agent, prompts = make(), []
    for turn in agent.turns("/goal set First"):
        with turn:
            prompts.append(turn.prompt)
        agent.send("/goal set Second" if len(prompts) == 1 else "/goal pause")
    assert [("First" in it, "Second" in it) for it in prompts] == [(True, False), (False, True)]


def test_a_snapshot_from_mid_turn_carries_on(make, config):
    agent = make()
    for _ in agent.turns("/goal set Fix it"):
        snapshot = agent.session.snapshot()
        break
    assert goal(agent).stop_reason == "interrupted"
    assert not one_turn(Driver(Session.restore(snapshot, config)), None, COMPLETE)[0].is_error


def test_a_call_cut_off_by_a_restart_is_not_run_again_unasked(config, ran):
    session = Session(config)
    session.turn_started(session.user_input("Go")[-1].turn)
    session.tool_requested("c", "write", {"path": "a"})
    session.reopened()
    call = ("write", {"path": "a"}, "c")
    first, second = one_turn(Driver(session, {"write": lambda path: ran.append(path)}), "Go on", call, call)
    assert ("cut off" in first, second.is_error, ran) == (True, False, ["a"])


def test_the_card_follows_a_compaction(make):
    agent = make()
    turn = next(turns := agent.turns("/goal set Remember me"))
    agent.compacted()
    assert ["Remember me" in text for text in turn.steering()] == [True]
    turns.close()


def test_an_unknown_command_starts_nothing(make, capsys):
    assert list(make().turns("/gaol set x")) == []
    assert "Did you mean /goal" in capsys.readouterr().err
    assert next(make(commands=False).turns("/plan")).prompt == "/plan"


def test_decisions_are_logged_with_reasons(make, caplog):
    agent = make(settings={"permissions": {"deny": ["Edit(keep/**)"]}})
    with caplog.at_level(logging.INFO, "veyyon"):
        one_turn(agent, "Go", ("write", {"path": "keep/a"}))
    assert "deny 'write'" in caplog.text
    assert "keep/**" in caplog.text


def test_threads_ask_one_at_a_time(make, ran):
    asking = threading.Lock()

    def ask(request):
        assert asking.acquire(blocking=False)
        time.sleep(0.01)
        asking.release()
        return True

    for turn in make(ask=ask).turns("Go"):
        with turn, ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda n, turn=turn: turn.call("deploy", {"to": n}), range(6)))
    assert sorted(ran) == [*range(6)]


def test_async_completion_waits_for_a_running_call(make):
    events = []

    async def write(path):
        await asyncio.sleep(0.05)
        events.append("written")

    async def check():
        events.append("checked")
        return True

    async def main():
        async for turn in agent.turns("/goal set Fix it"):
            async with turn:
                await asyncio.gather(turn.call("write", {"path": "a"}), turn.call(*COMPLETE))

    agent = make(AsyncDriver, tools={"write": write}, checks=[check])
    asyncio.run(main())
    assert (events, goal(agent).status) == (["written", "checked"], "complete")


def test_cancelling_stops_a_check_and_pauses_the_goal(make):
    async def main():
        async for turn in agent.turns("/goal set Fix it"):
            with turn:
                await turn.call(*COMPLETE)

    agent = make(AsyncDriver, checks=["sleep 600"])
    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for(main(), 0.2))
    assert goal(agent).stop_reason == "interrupted"


def test_parallel_calls_that_share_an_id_each_get_their_own_verdict(make, ran):
    async def ask(request):
        await asyncio.sleep(0)
        return "staging" in request.body

    async def main():
        calls = [("deploy", {"to": to}, "0") for to in ("prod", "staging")]
        async for turn in make(AsyncDriver, ask=ask).turns("Deploy"):
            with turn:
                results = await asyncio.gather(*(turn.call(*call) for call in calls), turn.call(*calls[0]))
        return results

    rejected, allowed, repeated = asyncio.run(main())
    assert (ran, "rejected" in rejected, allowed.is_error) == (["staging"], True, False)
    assert "already running" in repeated


def test_a_driver_names_what_it_was_wrongly_given(config):
    with pytest.raises(TypeError, match="Session"):
        Driver(config)
    with pytest.raises(TypeError, match="tools maps names"):
        Driver(Session(config), [print])
    with pytest.raises(TypeError, match="unknown option `ungated`"):
        Driver(Session(config), ungated=[])
    with pytest.raises(TypeError, match="checks is a list"):
        Driver(Session(config)).set_goal("Fix it", checks=lambda: True)
