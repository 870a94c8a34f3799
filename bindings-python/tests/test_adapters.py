"""The same behaviour in every framework."""

import itertools
import logging

import pytest
from rigs import RIGS, PydanticAI

import veyyon

COMPLETE = [("goal", {"op": "complete"})]


def read(n):
    return [("read", {"path": f"f{n}"})]


def deploy(to):
    return [("deploy", {"to": to})]


def resolve(plan=None):
    return [("resolve", {"action": "apply", "plan": plan})]


def results(seen):
    return [text for role, text in seen.messages if role == "tool"]


class Overloaded(Exception):
    status_code = 529


@pytest.fixture(params=RIGS, ids=lambda it: it.__name__)
def make(request, config, tools, ran):
    def make(steps, settings=(), **options):
        return request.param({**config, **dict(settings)}, steps, tools, **options)

    make.kind = request.param
    return make


def test_a_plain_message_is_one_turn(make, ran):
    rig = make([read(1), "Done", "Again"])
    rig.say("Hello")
    assert (rig.output, ran) == ("Done", ["read f1"])
    assert rig.seen[0].messages == [("user", "Hello")]
    assert rig.seen[0].system.startswith("Be brief.")
    assert sorted(rig.seen[0].tools) == ["ask_user", "deploy", "goal", "read", "write"]
    rig.say("More")
    assert rig.seen[-1].messages == [*rig.seen[-2].messages, ("assistant", "Done"), ("user", "More")]


def test_a_goal_continues_and_completes(make, ran):
    rig = make([read(1), "Some", read(2), "More", COMPLETE, "Done"])
    rig.say("/goal set Make the tests pass")
    goal = rig.view.goal
    assert (rig.output, goal.status, goal.turns, goal.tokens_used) == ("Done", "complete", 3, 660)
    assert ran == ["read f1", "read f2"]
    prompts = [text for role, text in rig.seen[-1].messages if role == "user"]
    assert [("Make the tests pass" in it, "/goal set" in it) for it in prompts] == [(True, False)] * 3


def test_the_prompt_cache_holds_while_a_goal_runs(make):
    rig = make([read(1), "Some", read(2), read(3), "More", COMPLETE, "Done"])
    rig.say("/goal set Make the tests pass")
    assert "Make the tests pass" in rig.seen[0].system
    for before, after in itertools.pairwise(rig.seen[:-1]):
        assert (after.system, after.tools) == (before.system, before.tools)
        assert after.messages[: len(before.messages)] == before.messages


def test_a_budget_holds_across_approvals(make, ran):
    rig = make(deploy(str(n)) for n in itertools.count())
    rig.say("/goal budget 300")
    assert rig.seen == []
    assert "300" in rig.output
    rig.say("/goal set Deploy everywhere")
    while rig.pauses:
        rig.answer(True)
    assert (rig.view.goal.status, rig.view.goal.tokens_used) == ("budget-limited", 110 * len(rig.seen))
    assert ran == [f"deploy {n}" for n in range(7)]
    assert len(rig.seen) == 8
    assert [role for role, _ in rig.seen[-1].messages].count("user") == 3, (
        "the command, the prompt, one wrap-up"
    )
    assert isinstance(rig.output, str)


def test_plan_revise_approve(make, ran):
    write = [("write", {"path": "a"})]
    rig = make([write, resolve("1. Guess"), resolve("1. Measure"), write, "Done"])
    rig.say("/plan Speed it up")
    assert (rig.seen[0].messages, ran) == ([("user", "Speed it up")], [])
    assert [(it.kind, it.body) for it in rig.view.requests] == [("plan_approval", "1. Guess")]
    rig.answer({"option": "revise", "text": "Measure first"})
    assert "Measure first" in results(rig.seen[-1])[-1]
    assert (rig.view.mode, rig.view.requests[0].revision) == ("plan", 2)
    rig.answer(True)
    assert (rig.view.mode, rig.output, ran) == ("normal", "Done", ["write a"])
    assert "1. Measure" in rig.seen[-1].system
    assert ["resolve" in it.tools for it in rig.seen] == [True, True, True, False, False]


def test_a_plan_file_written_in_the_same_response_is_what_is_reviewed(make):
    def steps():
        yield [("write", {"path": rig.view.plan_file, "text": "1. Sweep"}), *resolve()]
        yield "Done"

    rig = make(steps())
    rig.say("/plan")
    rig.say("Tidy up")
    assert rig.pauses == 1
    rig.answer(True)
    assert "1. Sweep" in rig.seen[-1].system
    assert "Waiting" not in results(rig.seen[-1])[-1]


@pytest.mark.parametrize("reply", [True, False])
def test_an_undeclared_tool_asks_in_plan_mode(make, ran, reply):
    rig = make([deploy("prod"), "Done"], {"permissions": {"preset": "danger-full-access", "policy": "ask"}})
    rig.say("/plan Look around")
    assert (rig.pauses, ran) == (1, [])
    rig.answer(reply)
    assert (rig.output, ran, rig.view.requests) == ("Done", ["deploy prod"] * reply, [])


@pytest.mark.parametrize("replies", [(True, True), (False, True), ({"option": "allow_session"}, False)])
def test_parallel_calls_with_two_approvals(make, ran, replies):
    rig = make([[*deploy("a"), *read(1), *deploy("b")], COMPLETE, "Done"], checks=[lambda: True])
    rig.say("/goal set Deploy twice")
    assert (rig.pauses, ran) == (2, ["read f1"])
    rig.answer(*replies)
    assert sorted(ran) == [*(f"deploy {to}" for to, ok in zip("ab", replies, strict=True) if ok), "read f1"]
    assert (rig.view.goal.status, rig.view.goal.tokens_used, len(rig.view.goal.files_read)) == (
        "complete",
        330,
        1,
    )
    assert len(results(rig.seen[1])) == 3


def test_a_grant_for_the_session_is_kept(make, ran):
    rig = make([deploy("a"), "Done", deploy("a"), "Done"])
    rig.say("Deploy")
    rig.answer({"option": "allow_session"})
    rig.say("Again")
    assert (rig.pauses, ran) == (0, ["deploy a"] * 2)


def test_a_callback_asks_in_place_of_a_pause(make, ran):
    asked = []
    question = [("ask_user", {"question": "Where?"})]
    replies = {"approval": True, "question": "to the moon"}
    rig = make(
        [[*deploy("a"), *deploy("b")], question, "Done"], ask=lambda it: asked.append(it) or replies[it.kind]
    )
    rig.say("Deploy")
    assert (rig.output, sorted(ran), len(asked)) == ("Done", ["deploy a", "deploy b"], 3)
    assert "to the moon" in results(rig.seen[-1])[-1]


def test_a_callback_gets_one_request_at_a_time(make, ran):
    asked = []
    rig = make([deploy("a") * 2, "Done"], ask=lambda it: asked.append(it) or "allow_session")
    rig.say("Deploy twice")
    assert (len(asked), ran) == (1, ["deploy a"] * 2)


def test_a_denial_asks_nobody_and_is_logged(make, ran, caplog):
    rig = make([deploy("a"), "Done"], {"permissions": {"deny": ["deploy"]}})
    with caplog.at_level(logging.INFO, "veyyon"):
        rig.say("Deploy")
    assert (rig.pauses, ran, rig.output) == (0, [], "Done")
    assert caplog.text.count("deny 'deploy'") == 1


def test_a_tool_learns_its_sandbox(make, tools):
    def bash(command: str) -> str:
        """Runs a command."""
        return f"{veyyon.current_sandbox()}"

    tools.append(bash)
    rig = make([[("bash", {"command": "make"})], "Done"], {"host_sandbox": True})
    rig.say("/plan Build")
    assert results(rig.seen[-1]) == ["read-only"]


def test_a_stall_pauses_the_goal(make):
    rig = make(itertools.repeat("I am working on it."))
    rig.say("/goal set Make the tests pass")
    assert (rig.view.goal.status, rig.view.goal.stop_reason, len(rig.seen)) == ("paused", "no progress", 2)


def test_a_loop_is_warned_and_then_ended(make, ran):
    rig = make(itertools.repeat(read(1)))
    rig.say("/goal set Make the tests pass")
    assert (rig.view.goal.stop_reason, len(ran), len(rig.seen)) == ("loop", 5, 5)
    assert [role for role, _ in rig.seen[3].messages[-2:]] == ["tool", "user"]
    rig.script.steps = iter([COMPLETE, "Done"])
    rig.say("/goal resume")
    assert (rig.view.goal.status, len(results(rig.seen[-1]))) == ("complete", 6)


def test_completion_needs_the_check(make, tmp_path):
    fix = [("write", {"path": "fixed"}), *COMPLETE]
    checked = []
    rig = make(
        [COMPLETE, "Done", fix, "Done"], checks=[lambda: checked.append(1) or (tmp_path / "fixed").exists()]
    )
    rig.say("/goal set Fix it")
    assert (rig.view.goal.status, rig.view.goal.turns, len(checked)) == ("complete", 2, 2)


def test_a_goal_outlasts_the_default_cap(make):
    rig = make([*map(read, range(60)), COMPLETE, "Done"])
    rig.say("/goal set Read everything")
    assert rig.view.goal.status == "complete"


def test_the_hosts_own_cap_pauses_the_goal(make):
    rig = make(map(read, itertools.count()))
    rig.say("/goal set Read everything", cap=4)
    assert (rig.view.goal.status, rig.view.goal.tokens_used) == ("paused", 110 * len(rig.seen))
    assert 2 <= len(rig.seen) <= 4


def test_a_providers_error_ends_a_goal_with_a_status(make, ran):
    rig = make([read(1), Overloaded(), read(2), PermissionError("bad key")])
    rig.say("/goal set Read everything")
    assert (rig.view.goal.stop_reason, rig.view.goal.tokens_used, ran) == (
        "errors",
        220,
        ["read f1", "read f2"],
    )
    assert "bad key" in rig.output
    assert len(results(rig.seen[-1])) == 2


def test_with_no_goal_an_error_is_raised(make):
    with pytest.raises(Overloaded):
        make([Overloaded()]).say("Hello")


def test_a_long_wait_is_left_to_the_host(make):
    rig = make([[("goal", {"op": "pause", "resume_after_seconds": 3600})], "Later"])
    rig.say("/goal set Watch the build")
    wake_at_ms = rig.view.wake_at_ms
    assert (rig.output, wake_at_ms is None) == ("Later", False)
    rig.say(None)
    assert (len(rig.seen), rig.view.wake_at_ms) == (2, wake_at_ms)


def test_a_run_with_no_message_continues_once_the_wait_is_over(make):
    rig = make(
        [[("goal", {"op": "pause", "resume_after_seconds": 2})], "Later", COMPLETE, "Done"], max_wait=0
    )
    rig.say("/goal set Watch the build")
    rig.options["max_wait"] = 5
    rig.say(None)
    assert (rig.view.goal.status, rig.seen[2].messages[-1][0]) == ("complete", "user")


def test_commands_can_be_turned_off(make):
    rig = make(["No"], commands=False)
    rig.say("/permission danger-full-access")
    assert (rig.view.permission, rig.output) == ("workspace-write", "No")


def test_a_picker_is_answered_by_the_next_message(make):
    rig = make([])
    rig.say("/permissions")
    assert "1. " in rig.output
    rig.say("1")
    assert (rig.view.permission, rig.view.requests) == ("read-only", [])


def test_a_subagent_is_gated_and_metered(make, ran):
    inner = [[("write", {"path": "keep/a"})], read(1), "Did it"]
    settings = {"permissions": {"deny": ["Edit(keep/**)"], "allow": ["worker"]}}
    rig = make([[("worker", {"input": "/goal drop"})], COMPLETE, "Done"], settings, subagent_steps=inner)
    rig.say("/goal set Delegate")
    assert (rig.view.goal.status, rig.view.goal.tokens_used, ran) == ("complete", 660, ["read f1"])
    assert "goal" not in rig.subagent.seen[0].tools
    assert results(rig.seen[1]) == ["Did it"]


def test_a_subagents_approval_pauses_the_run(make, ran):
    steps, inner = [[("worker", {"input": "Go"})], COMPLETE, "Done"], [read(1), deploy("a"), "Did it"]
    rig = make(steps, {"permissions": {"allow": ["worker"]}}, subagent_steps=inner)
    rig.say("/goal set Delegate")
    assert ran == ["read f1"]
    if make.kind is not PydanticAI:  # which cannot pause there, so the request is dismissed
        rig.answer(True)
        assert ran == ["read f1", "deploy a"]
    assert (rig.view.goal.status, rig.view.goal.tokens_used) == ("complete", 660)


def test_a_tool_may_not_take_one_of_veyyons_names(make, tools):
    def goal() -> str:
        """Mine."""

    tools.append(goal)
    with pytest.raises(veyyon.ConfigError, match="goal"):
        make([]).say("Hello")


def test_a_tools_exception_does_not_escape_a_goal(make, tools, ran):
    def bash(command: str) -> str:
        """Fails."""
        ran.append(command)
        raise RuntimeError("broken")

    tools.append(bash)
    rig = make([[("bash", {"command": "ls"})], COMPLETE, "Done"])
    rig.say("/goal set List")
    if make.kind is PydanticAI:
        assert (rig.view.goal.stop_reason, "broken" in rig.output) == ("errors", True)
        rig.say("/goal resume")
    assert (rig.view.goal.status, rig.view.goal.tokens_used, ran) == ("complete", 330, ["ls"])
    assert len(results(rig.seen[1])) == 1


@pytest.mark.parametrize(
    "option",
    [
        {"aks": None},
        {"ask": True},
        {"commands": "false"},
        {"max_wait": "5"},
        {"checks": [3]},
        {"ungated": "web"},
    ],
    ids=str,
)
def test_a_wrong_option_is_refused_by_name(make, option):
    with pytest.raises(TypeError, match=next(iter(option))):
        make([], **option).say("Hello")
