"""pip install 'veyyon[langchain]' langchain-openai; set OPENAI_API_KEY, and OPENAI_BASE_URL if need be."""

import os
from pathlib import Path

from langchain.agents import create_agent

import veyyon.langchain


def write(path: str, text: str) -> str:
    """Writes a file."""
    return f"Wrote {Path(path).write_text(text)} characters."


config = {"tools": {"write": "write"}, "goal": {"token_budget": 5000}}
guard = veyyon.langchain.Middleware(config, ask=veyyon.ask_in_terminal, checks=["test -s hello.txt"])
agent = create_agent(f"openai:{os.environ.get('MODEL', 'gpt-5-mini')}", [write], middleware=[guard])

result = agent.invoke({"messages": [{"role": "user", "content": "/goal set Write hi to hello.txt"}]})
print(result["messages"][-1].text)
if goal := guard.view(result).goal:
    print(f"{goal.status}, {goal.tokens_used} tokens")
