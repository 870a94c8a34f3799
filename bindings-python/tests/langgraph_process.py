"""One process of a LangGraph service: `DATABASE PLACE THREAD start|resume`. It prints how the run stands."""

import json
import sys

from langchain.agents import create_agent
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command
from rigs import Script, langchain_model

from veyyon.langchain import Middleware

database, place, thread, phase = sys.argv[1:]
ran = []


def read(path: str) -> None:
    """Reads."""
    ran.append(f"read {path}")


def deploy(to: str) -> None:
    """Asks."""
    ran.append(f"deploy {to}")


if phase == "start":
    given = {"messages": ["/goal set Deploy it"]}
    steps = [[("read", {"path": "a"})], [("read", {"path": "b"}), ("deploy", {"to": "prod"})]]
else:
    given, steps = Command(resume="allow_once"), [[("goal", {"op": "complete"})], "Done"]

with (SqliteSaver if database == "sqlite" else PostgresSaver).from_conn_string(place) as saver:
    saver.setup()
    guard = Middleware({"tools": {"read": "read"}})
    agent = create_agent(
        langchain_model(Script(steps)), [read, deploy], middleware=[guard], checkpointer=saver
    )
    settings = {"configurable": {"thread_id": thread}}
    pauses = len(agent.invoke(given, settings).get("__interrupt__", ()))
    goal = guard.view(agent.get_state(settings)).goal
print(json.dumps({"status": goal.status, "tokens": goal.tokens_used, "pauses": pauses, "ran": ran}))
