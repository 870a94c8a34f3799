"""The benchmarks that every language runs, through Python. It prints `name<TAB>nanoseconds`."""

import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path

from timing import medians, report

from veyyon import Config, Effect, Session, Usage

SETTINGS = {
    "workspace": "/w",
    "resolve_links": False,
    "tools": {"bash": "shell", "read": "read", "write": "write"},
    "goal": {"max_turns": None},
}
COMMAND = "git log --oneline -20 | head -5"


def turns(session: Session, output: str) -> Callable[[], None]:
    calls = itertools.count()
    offer = session.set_goal("Make the tests pass")[-1]

    def turn() -> None:
        nonlocal offer
        # A stopped goal or a refused call would be cheaper.
        assert isinstance(offer, Effect.StartTurn)
        number = offer.turn
        session.turn_started(number)
        for _ in range(3):
            name = str(next(calls))
            session.tokens_used(Usage(1200, 80), name)
            [release] = session.tool_requested(name, "read", {"path": f"src/f{name}.rs"})
            assert isinstance(release, Effect.RunTool)
            session.tool_finished(name, True, output)
        [offer] = session.turn_ended(number)
        assert isinstance(offer, Effect.StartTurn)
        assert offer.prompt

    return turn


def main(path: Path) -> None:
    config = Config(SETTINGS)
    with Session.open(path, config) as stored:
        turn = turns(stored, "x" * 200)
        for _ in range(1000):
            turn()
        snapshot = stored.snapshot()
    session = Session.restore(snapshot, config)
    small, large = {"command": COMMAND}, {"command": " && ".join([COMMAND] * 200)}
    assert session.check("bash", small).decision == session.check("bash", large).decision == "allow"
    works: dict[str, Callable[[], object]] = {
        "turn": turns(Session(config), "x" * 200),
        "turn_large": turns(Session(config), "x" * 100_000),
        "verdict": lambda: session.check("bash", small).decision,
        "verdict_large": lambda: session.check("bash", large).decision,
        "context": session.context,
        "snapshot": session.snapshot,
        "restore": lambda: Session.restore(snapshot, config),
        "open": lambda: Session.open(path, config).close(),
        "new": lambda: Session(SETTINGS),
    }
    report(medians(works))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "session.jsonl"))
