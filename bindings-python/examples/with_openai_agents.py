"""pip install 'veyyon[openai-agents]'; set OPENAI_API_KEY, and OPENAI_BASE_URL if need be."""

import os
from pathlib import Path

from agents import Agent, function_tool, set_default_openai_api

import veyyon.openai_agents


@function_tool
def write(path: str, text: str) -> str:
    """Writes a file."""
    return f"Wrote {Path(path).write_text(text)} characters."


set_default_openai_api("chat_completions")  # so that any OpenAI-compatible server will do
agent = Agent("writer", model=os.environ.get("MODEL", "gpt-5-mini"), tools=[write])
config = {"tools": {"write": "write"}, "goal": {"token_budget": 5000}}
runner = veyyon.openai_agents.Runner(agent, config, ask=veyyon.ask_in_terminal, checks=["test -s hello.txt"])

result = runner.run_sync("/goal set Write hi to hello.txt")
print(result.final_output)
if goal := runner.view(result).goal:
    print(f"{goal.status}, {goal.tokens_used} tokens")
