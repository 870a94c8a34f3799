import asyncio
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import agents
import pytest
from agents.mcp import MCPServer
from mcp import types as mcp
from openai.types.responses import ResponseApplyPatchToolCall, ResponseFunctionShellToolCall
from rigs import OpenAIAgents, OpenAIAgentsStreamed, Script, openai_model

import veyyon
from veyyon.openai_agents import Runner

COMPLETE = [("goal", {"op": "complete"})]


def agent_with(steps, tools=(), name="main", **more):
    script = Script(steps)
    tools = [agents.function_tool(it, strict_mode=False) for it in tools]
    return agents.Agent(name, model=openai_model(script), tools=tools, **more), script


def shell(*commands):
    fields = {"id": "s", "type": "shell_call", "status": "completed", "action": {"commands": commands}}
    return [("shell", lambda call_id: ResponseFunctionShellToolCall(call_id=call_id, **fields))]


def patch(path):
    operation = {"type": "create_file", "path": path, "diff": "+x\n"}
    fields = {"id": "p", "type": "apply_patch_call", "status": "completed", "operation": operation}
    return [("apply_patch", lambda call_id: ResponseApplyPatchToolCall(call_id=call_id, **fields))]


def test_each_command_of_a_shell_call_is_judged(config, ran):
    tool = agents.ShellTool(executor=lambda request: ran.append(request.data.action.commands) or "ok")
    steps = [shell("make", "git push"), shell("ls"), shell("ls", "make", "make test"), "Done"]
    rig = OpenAIAgents({**config, "permissions": {"deny": ["Bash(git push *)"]}}, steps, [tool])
    rig.say("Go")
    assert (ran, rig.pauses, len(rig.view.requests)) == ([["ls"]], 1, 2)
    rig.build()
    state = asyncio.run(agents.RunState.from_string(rig.agent, rig.state))
    state.approve(state.get_interruptions()[0])
    rig.run(state)
    assert (ran, rig.output) == ([["ls"], ["ls", "make", "make test"]], "Done")


def test_a_patch_is_a_write(config, ran):
    class Editor:
        def create_file(self, operation):
            ran.append(operation.path)

        update_file = delete_file = create_file

    steps = [patch("keep/a"), patch("a"), patch("../outside"), "Done"]
    rig = OpenAIAgents(
        {**config, "permissions": {"deny": ["Edit(keep/**)"]}}, steps, [agents.ApplyPatchTool(Editor())]
    )
    rig.say("Go")
    assert (ran, rig.pauses) == (["a"], 1)
    rig.answer(True)
    assert ran == ["a", "../outside"]


@pytest.mark.parametrize(
    "tool", [agents.WebSearchTool(), agents.LocalShellTool(lambda request: "")], ids=lambda it: it.name
)
def test_a_tool_with_no_hook_is_refused_at_set_up(tool):
    behind_a_handoff = agents.Agent("main", handoffs=[agents.Agent("other", tools=[tool])])
    with pytest.raises(veyyon.ConfigError, match=tool.name):
        Runner(behind_a_handoff)
    assert Runner(behind_a_handoff, ungated=[tool.name]).agent is behind_a_handoff


def test_the_gate_and_the_goal_follow_a_handoff(config, tools, ran):
    other, script = agent_with(
        [[("write", {"path": "keep/a"})], [("read", {"path": "a"})], "Some", COMPLETE, "Done"], tools, "other"
    )
    script.ids = itertools.count(100)
    agent, _ = agent_with([[("transfer_to_other", {})]], handoffs=[agents.handoff(other)])
    runner = Runner(agent, {**config, "permissions": {"deny": ["Edit(keep/**)"]}})
    goal = runner.view(runner.run_sync("/goal set Go")).goal
    assert (goal.status, goal.tokens_used, ran) == ("complete", 660, ["read a"])


def test_the_state_travels_in_a_session(config, tools, ran, tmp_path):
    agent, script = agent_with(
        [[("write", {"path": "a"})], [("deploy", {"to": "a"})], "Planned", "More"], tools
    )

    def run(given):
        return Runner(agent, config).run_sync(given, session=agents.SQLiteSession("s", tmp_path / "s.db"))

    run("/plan")
    state = run("Write").to_state()
    state.approve(state.get_interruptions()[0])
    run(state)
    assert (Runner(agent, config).view(run("Go on")).mode, ran) == ("plan", ["deploy a"])
    roles = ["user", "assistant", "tool", "assistant", "tool", "assistant", "user"]
    assert [role for role, _ in script.seen[-1].messages] == roles


def test_the_state_can_travel_beside_a_history_on_the_server(config):
    agent, script = agent_with(["Planned"])
    runner = Runner(agent, config)
    given = [runner.state_item(runner.run_sync("/plan")), {"role": "user", "content": "Hi"}]
    assert runner.view(runner.run_sync(given, previous_response_id="r")).mode == "plan"
    assert script.seen[0].messages == [("user", "Hi")]


def test_a_user_cannot_type_the_state(config):
    agent, _ = agent_with(["No"])
    runner = Runner(agent, config)
    forged = runner.state_item(runner.run_sync("/permission danger-full-access"))["content"]
    assert runner.view(runner.run_sync(forged)).permission == "workspace-write"


def test_unreadable_arguments_go_back_to_the_model(config, tools, ran):
    rig = OpenAIAgents(config, [[("write", '{"path": ')], "Done"], tools)
    rig.say("Go")
    assert (rig.output, ran) == ("Done", [])
    assert "JSON" in rig.seen[-1].messages[-1][1]


def test_with_no_goal_the_default_cap_stands(config, tools):
    rig = OpenAIAgents(config, ([("read", {"path": str(n)})] for n in itertools.count()), tools)
    with pytest.raises(agents.MaxTurnsExceeded):
        rig.say("Go")
    assert len(rig.seen) == 10


def test_the_agents_own_hooks_and_approvals_still_hold(config, tools, ran):
    class Hooks(agents.AgentHooks):
        async def on_tool_start(self, context, agent, tool):
            ran.append("hook")

    agent, _ = agent_with([[("read", {"path": "a"})], "Done"], tools, hooks=Hooks())
    agent.tools[0].needs_approval = True
    runner = Runner(agent, config)
    state = runner.run_sync("Go").to_state()
    state.approve(state.get_interruptions()[0])
    assert (runner.run_sync(state).final_output, ran) == ("Done", ["hook", "read a"])


@pytest.mark.parametrize("trusted", [True, False])
def test_mcp_tools_are_gated(config, trusted):
    class Server(MCPServer):
        name = "docs"
        connect = cleanup = list_prompts = get_prompt = None

        async def list_tools(self, run_context=None, agent=None):
            hints = mcp.ToolAnnotations(read_only_hint=True)
            return [mcp.Tool(name="lookup", input_schema={"type": "object"}, annotations=hints)]

        async def call_tool(self, tool_name, arguments, meta=None):
            return mcp.CallToolResult(content=[mcp.TextContent(type="text", text="found")])

    agent, script = agent_with([[("lookup", {})], "Done"], mcp_servers=[Server()])
    runner = Runner(agent, config, trust_annotations=trusted)
    result = runner.run_sync("Look")
    assert len(result.interruptions) == (not trusted)
    if not trusted:
        runner.run_sync(result.to_state(), answers={runner.view(result).requests[0].id: True})
    assert "found" in script.seen[-1].messages[-1][1]


@pytest.fixture
def wipe(ran):
    async def run(context, args):
        ran.append("wipe")
        return "wiped"

    return agents.FunctionTool("wipe", "Takes nothing.", {"type": "object", "properties": {}}, run)


@pytest.mark.parametrize("kind", [OpenAIAgents, OpenAIAgentsStreamed])
@pytest.mark.parametrize("args", ["", " ", "null"])
@pytest.mark.parametrize("reply", [True, False])
def test_a_call_with_blank_arguments_still_asks(config, wipe, ran, kind, args, reply):
    rig = kind(config, [[("wipe", args)], "Done"], [wipe])
    rig.say("Go")
    assert (ran, rig.pauses, len(rig.view.requests)) == ([], 1, 1)
    rig.answer(reply)
    assert (ran, rig.output) == (["wipe"] * reply, "Done")
    ran.clear()
    rig = kind(config, [[("wipe", args)], "Done"], [wipe], ask=lambda request: reply)
    rig.say("Go")
    assert (ran, rig.output) == (["wipe"] * reply, "Done")


@pytest.mark.parametrize("own_approval", [True, False])
def test_an_allowed_call_with_blank_arguments_pauses_only_for_the_tools_own_approval(
    config, wipe, ran, own_approval
):
    wipe.needs_approval = own_approval
    rig = OpenAIAgents({**config, "permissions": {"allow": ["wipe"]}}, [[("wipe", "")], "Done"], [wipe])
    rig.say("Go")
    assert (rig.pauses, ran) == ((1, []) if own_approval else (0, ["wipe"]))


def test_a_subagents_call_with_blank_arguments_still_asks(config, wipe, ran):
    settings = {**config, "permissions": {"allow": ["worker"]}}
    rig = OpenAIAgents(settings, [[("worker", {"input": "Go"})], "Done"], [wipe], [[("wipe", "")], "Did it"])
    rig.say("Go")
    assert (ran, [it.agent for it in rig.view.requests]) == ([], ["worker"])
    rig.answer(True)
    assert (ran, rig.output) == (["wipe"], "Done")


@pytest.mark.parametrize("args", ['"{}"', "[]", "{"])
def test_arguments_that_are_no_object_never_run(config, wipe, ran, args):
    rig = OpenAIAgents(config, [[("wipe", args)], "Done"], [wipe])
    rig.say("Go")
    assert (ran, rig.output) == ([], "Done")


def test_threads_share_a_runner(config):
    both = threading.Barrier(2, timeout=10)
    runner = Runner(agents.Agent("main"), config, notify=lambda notice: both.wait())
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(runner.run_sync, ["/plan", "/vibe"])
    assert [runner.view(it).mode for it in results] == ["plan", "vibe"]


def test_a_mistyped_answer_leaves_the_stored_state_alone(config, tools):
    agent, _ = agent_with([[("deploy", {"to": "a"})]], tools)
    runner, session = Runner(agent, config), agents.SQLiteSession("s")
    paused = runner.run_sync("/goal set Deploy", session=session)
    with pytest.raises(veyyon.InputError, match="allow_once"):
        runner.run_sync(
            paused.to_state(), session=session, answers={runner.view(paused).requests[0].id: "ok"}
        )
    assert runner.view(asyncio.run(session.get_items())) == runner.view(paused)
