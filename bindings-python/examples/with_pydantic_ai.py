"""pip install 'veyyon[pydantic-ai]' openai; set OPENAI_API_KEY, and OPENAI_BASE_URL if need be."""

import os
from pathlib import Path

from pydantic_ai import Agent

import veyyon.pydantic_ai


def write(path: str, text: str) -> str:
    """Writes a file."""
    return f"Wrote {Path(path).write_text(text)} characters."


config = {"tools": {"write": "write"}, "goal": {"token_budget": 5000}}
guard = veyyon.pydantic_ai.Capability(config, ask=veyyon.ask_in_terminal, checks=["test -s hello.txt"])
agent = Agent(f"openai-chat:{os.environ.get('MODEL', 'gpt-5-mini')}", tools=[write], capabilities=[guard])

result = agent.run_sync("/goal set Write hi to hello.txt")
print(result.output)
if goal := guard.view(result).goal:
    print(f"{goal.status}, {goal.tokens_used} tokens")
