import os

import pytest

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
os.environ["LANGSMITH_TRACING"] = "false"
os.environ["PYDANTIC_AI_NO_BANNER"] = "1"


@pytest.fixture
def config(tmp_path):
    return {"workspace": str(tmp_path), "tools": {"bash": "shell", "read": "read", "write": "write"}}


@pytest.fixture
def ran():
    """What the tools did, in order."""
    return []


@pytest.fixture
def tools(tmp_path, ran):
    def read(path: str) -> str:
        """Reads a file."""
        ran.append(f"read {path}")
        return f"the text of {path}"

    def write(path: str, text: str = "") -> str:
        """Writes a file."""
        ran.append(f"write {path}")
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
        return "written"

    def deploy(to: str) -> str:
        """A tool that the config does not declare."""
        ran.append(f"deploy {to}")
        return f"deployed to {to}"

    return [read, write, deploy]
