"""Shows that each invariant of the simulation can fail: plants a fault for it in a copy of the core.

Usage, from the repository root: python3 tests/plant_faults.py
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

# The invariant, then the file under core/src, its text, and the fault that replaces it.
FAULTS = [
    (
        "never idle",
        "session/mod.rs",
        "self.offer_turn();",
        "if self.state.turns.issued < 9 { self.offer_turn() }",
    ),
    (
        "one turn",
        "session/turns.rs",
        "if self.state.turns.current.is_some() {",
        "if self.state.turns.is_over() {",
    ),
    ("ends", "goal/guards.rs", "self.automatic_turns >= most", "self.automatic_turns >= most + 99"),
    ("spending", "goal/mod.rs", "meter: self.meter.clone(),", ""),
    (
        "read-only",
        "session/modes.rs",
        "state.plan.is_on_or_entering() && is_enforced",
        "state.plan.on && is_enforced",
    ),
    (
        "deny wins",
        "session/completion.rs",
        "decision: Decision::Deny, reason",
        "decision: Decision::Ask, reason",
    ),
    (
        "one outcome",
        "session/calls.rs",
        'self.withdraw_call(&id, prompt!("superseded"))',
        "drop(self.take_waiting_call(&id))",
    ),
    (
        "error",
        "session/mod.rs",
        "self.validate(&input)?;",
        "self.validate(&input).inspect_err(|_| self.state.serial += 1)?;",
    ),
    ("restore", "goal/guards.rs", "    idle_turns: u32,", "    #[serde(skip)] idle_turns: u32,"),
]


def main() -> int:
    copy = Path("target/planted/source")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(".", copy, ignore=shutil.ignore_patterns("target", ".*"), copy_function=shutil.copy)
    simulate = [
        "cargo",
        "run",
        "-q",
        "--profile",
        "test",
        "-p",
        "veyyon-tests",
        "--example",
        "simulate",
        "400000",
    ]
    environment = {**os.environ, "CARGO_TARGET_DIR": str(copy.parent.resolve())}
    missed = 0
    for invariant, name, right, wrong in FAULTS:
        path = copy / "core/src" / name
        source = path.read_text()
        if source.count(right) != 1:
            sys.exit(f"{name} no longer holds `{right}` once")
        path.write_text(source.replace(right, wrong))
        result = subprocess.run(
            simulate, cwd=copy, env=environment, capture_output=True, text=True, check=False
        )
        path.write_text(source)
        is_caught = f"invariant `{invariant}` is broken" in result.stdout
        missed += not is_caught
        print(f"{invariant}: caught" if is_caught else f"{invariant}: MISSED\n{result.stdout}{result.stderr}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
