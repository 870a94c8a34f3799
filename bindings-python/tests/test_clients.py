"""What shows only with a provider's real client, here against a scripted server."""

import json

import agents
import openai
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

import veyyon

COMPLETE = [("end", "goal", '{"op": "complete"}')]


def read(path, call_id):
    return call_id, "read", json.dumps({"path": path})


def playing(steps):
    steps = iter(steps)
    return lambda request: next(steps)


def chat_model(url):
    return ChatOpenAI(model="m", base_url=url, api_key="none", max_retries=0)


def langchain(url, config, tools, text, **options):
    guard = veyyon.langchain.Middleware(config, **options)
    agent = create_agent(chat_model(url), tools, middleware=[guard])
    *_, (_, state) = agent.stream({"messages": [text]}, stream_mode=["messages", "values"])
    return guard.view(state)


def openai_agents(url, config, tools, text, **options):
    model = agents.OpenAIChatCompletionsModel("m", openai.AsyncOpenAI(base_url=url, api_key="none"))
    agent = agents.Agent("main", model=model, tools=[*map(agents.function_tool, tools)])
    runner = veyyon.openai_agents.Runner(agent, config, **options)
    return runner.view(runner.run_sync(text, on_event=lambda event: None))


def pydantic(url, config, tools, text, **options):
    async def drain(ctx, events):
        async for _ in events:
            pass

    guard = veyyon.pydantic_ai.Capability(config, **options)
    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="none"))
    agent = pydantic_ai.Agent(model, tools=tools, capabilities=[guard])
    return guard.view(agent.run_sync(text, event_stream_handler=drain))


streamed = pytest.mark.parametrize("run", [langchain, openai_agents, pydantic])


@streamed
def test_a_stream_is_metered(run, serve, config, tools):
    url = serve(playing([[read("a", "0")], "Some", COMPLETE, "Done"]))
    goal = run(url, config, tools, "/goal set Read").goal
    assert (goal.status, goal.tokens_used) == ("complete", 440)


@streamed
def test_a_budget_holds_when_the_server_reports_no_usage(run, serve, config, tools, ran):
    url = serve(playing([read(f"f{n}", f"c{n}")] for n in range(30)), reports_usage=False)
    notices = []
    view = run(url, {**config, "goal": {"token_budget": 500}}, tools, "/goal set Read", notify=notices.append)
    assert (view.goal.status, 6 <= len(ran) <= 10) == ("budget-limited", True)
    assert sum("estimated" in it.text for it in notices) == 1


@pytest.mark.parametrize("call_id", ["", None, "0"])
def test_langchain_gives_each_call_an_id_of_its_own(serve, config, tools, ran, call_id):
    requests = []
    steps = playing([[read(path, call_id) for path in ("a", "secret", "b")], "Done"])
    url = serve(lambda request: requests.append(request) or steps(request))
    guard = veyyon.langchain.Middleware({**config, "permissions": {"deny": ["Read(secret)"]}})
    create_agent(chat_model(url), tools, middleware=[guard]).invoke({"messages": ["Read"]})
    assert sorted(ran) == ["read a", "read b"]
    assert len({it["tool_call_id"] for it in requests[-1]["messages"] if it["role"] == "tool"}) == 3


def test_langchain_answers_a_malformed_call_before_the_goal_goes_on(serve, config, tools):
    guard = veyyon.langchain.Middleware(config, max_wait=0)
    url = serve(playing([[("0", "read", '{"path": ')], COMPLETE, "Done"]))
    result = create_agent(chat_model(url), tools, middleware=[guard]).invoke({"messages": ["/goal set Read"]})
    assert (guard.view(result).goal.status, guard.view(result).goal.turns) == ("complete", 2)


def test_langchain_with_the_providers_structured_output(serve, config):
    class Report(BaseModel):
        done: bool

    model = chat_model(serve(playing([COMPLETE, '{"done": true}'])))
    guard = veyyon.langchain.Middleware(config)
    agent = create_agent(model, middleware=[guard], response_format=ProviderStrategy(Report))
    assert agent.invoke({"messages": ["/goal set Report"]})["structured_response"].done
