import copy
import gc
import json
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import MappingProxyType

import pytest

import veyyon
from veyyon import Effect, Session, Usage


def running_goal(config):
    session = Session(config)
    session.turn_started(session.set_goal("Make the tests pass")[-1].turn)
    return session


def test_effects_match_by_keyword_and_by_position(config):
    match Session(config).user_input("/goal set Make the tests pass")[-1]:
        case Effect.StartTurn(turn, prompt=prompt, origin="goal"):
            assert turn == 1
            assert "Make the tests pass" in prompt
        case other:
            pytest.fail(repr(other))


def test_every_input_is_a_method():
    source = (Path(__file__).parents[2] / "core/src/vocabulary/input.rs").read_text()
    variants = re.findall(r"^    (\w+) \{", source.split("pub enum Input")[1].split("\n}")[0], re.MULTILINE)
    assert len(variants) > 30
    for variant in variants:
        assert getattr(Session, re.sub("(?<=.)(?=[A-Z])", "_", variant).lower()).__doc__


def test_every_public_name_is_exported():
    stub = (Path(veyyon.__file__).parent / "_native.pyi").read_text()
    assert set(re.findall(r"^(?:class|def) (\w+)", stub, re.MULTILINE)) <= set(veyyon.__all__)
    assert all(hasattr(veyyon, name) for name in veyyon.__all__)


def test_an_enum_is_its_spelling(config):
    status = veyyon.GoalStatus.BUDGET_LIMITED
    assert status == str(status) == f"{status}" == json.loads(json.dumps(status)) == "budget-limited"
    assert {"budget-limited": 1}[status] == 1
    assert pickle.loads(pickle.dumps(status)) is veyyon.GoalStatus("budget-limited") is status
    session = Session(config)
    for preset in ("read-only", veyyon.SandboxMode.DANGER_FULL_ACCESS):
        session.set_permission(preset)
        assert session.view().permission is veyyon.SandboxMode(preset)
    with pytest.raises(veyyon.InputError, match="read-only"):
        session.set_permission("readonly")


def test_values_show_compare_and_pickle(config):
    session = running_goal(config)
    assert repr(Usage(1, 2)) == "Usage(input=1, output=2, cache_read=0, cache_write=0)"
    assert repr(Effect.EndTurn(1, "loop")) == "Effect.EndTurn(turn=1, reason='loop')"
    assert repr(session) == "<Session mode='goal' permission='workspace-write' goal='active'>"
    perform = Effect.Perform("p", veyyon.Action.RunCheck("make"), "read-only")
    for value in (*session.tool_requested("c", "other", {}), session.view(), Usage(1, 2, 3, 4), perform):
        assert pickle.loads(pickle.dumps(value)) == value


def test_a_pickled_session_keeps_its_state_and_rules(config):
    session = running_goal({**config, "permissions": {"deny": ["Edit(keep/**)"]}})
    for other in (pickle.loads(pickle.dumps(session)), copy.deepcopy(session)):
        assert other.snapshot() == session.snapshot()
        assert other.check("write", {"path": "keep/a"}).decision == "deny"
        other.drop_goal()
        assert session.view().goal.status == "active"


def test_threads_share_a_session(config, tmp_path):
    with Session.open(tmp_path / "s.jsonl", config) as session:
        session.turn_started(session.set_goal("Count")[-1].turn)
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda n: session.tokens_used(Usage(2, 1), f"r{n}"), range(400)))
        assert session.view().goal.tokens_used == 1200


def test_every_form_of_config(tmp_path):
    settings = {"workspace": tmp_path, "goal": {"max_turns": 7}}
    text = json.dumps(settings, default=str)
    (tmp_path / "c.json").write_text("\ufeff" + text, encoding="utf-8")
    (tmp_path / "c.toml").write_bytes(b"# mine\r\n[goal]\r\nmax_turns = 7\r\n")
    files = (tmp_path / "c.json", str(tmp_path / "c.toml"))
    for source in (settings, MappingProxyType(settings), veyyon.Config(settings), " " + text, *files):
        assert Session(source).config.to_dict()["goal"]["max_turns"] == 7
    with pytest.raises(veyyon.ConfigError, match="workspace"):
        Session({"worksapce": "/w"})
    with pytest.raises(veyyon.Error, match=r"missing\.toml"):
        Session(tmp_path / "missing.toml")
    with pytest.raises(TypeError, match="a config is"):
        Session(5)


def test_errors_have_classes_and_change_nothing(config):
    session = running_goal(config)
    before = session.snapshot()
    with pytest.raises(veyyon.UnknownIdError) as caught:
        session.tool_finished("never", True, "")
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), ValueError)
    for count in (-1, 2**64, 10**5000, float("nan"), -0.5):
        for bad in (lambda n: Usage(n, 0), lambda n: session.tick(now_ms=n), session.set_budget):
            with pytest.raises(veyyon.InputError, match="from 0 to"):
                bad(count)
    with pytest.raises(TypeError, match="not one string"):
        session.set_goal("Other", checks="pytest")
    assert session.snapshot() == before
    with pytest.raises(veyyon.SnapshotError):
        Session.restore(before[:-5], config)
    with pytest.raises(veyyon.NewerVersionError):
        Session.restore(json.dumps({**json.loads(before), "version": 999}), config)


def test_budgets_and_times_as_people_give_them(config):
    session = Session(config)
    session.set_goal("Go", token_budget="1.5M", now_ms=1234.9)
    assert (session.view().goal.token_budget, session.view().goal.created_at) == (1_500_000, 1234)


class Unprintable:
    def __str__(self):
        raise RuntimeError


CYCLE = {}
CYCLE["a"] = CYCLE["b"] = CYCLE
ODD = ["\udc80", b"\xff", None, 10**5000, float("nan"), {1: {2}, (3,): Path("a")}, Unprintable(), CYCLE]


@pytest.mark.parametrize("value", ODD, ids=lambda it: type(it).__name__)
def test_no_value_loses_a_call(config, value):
    session = running_goal(config)
    [outcome] = session.tool_requested("a", "read", {"path": "a", "extra": value})
    assert isinstance(outcome, Effect.ToolResult if value is CYCLE or value is ODD[6] else Effect.RunTool)
    session.tool_requested("b", "read", {"path": "b"})
    session.tool_finished("b", True, value)
    assert Path(session.view().goal.files_read[-1]).name == "b"


def test_a_file_is_locked_until_closed_or_collected(config, tmp_path):
    path = tmp_path / "s.jsonl"
    with Session.open(path, config) as session:
        session.set_goal("Survive")
        with pytest.raises(veyyon.LockedError):
            Session.open(path, config)
    with pytest.raises(veyyon.StorageError, match="closed"):
        session.tick()
    assert Session.open(str(path), config).view().goal.stop_reason == "reopened"
    gc.collect()
    assert Session.open(path, config).view().goal.objective == "Survive"


def test_import_loads_nothing_else():
    code = "import sys; had = set(sys.modules); import veyyon; print(*sorted(set(sys.modules) - had))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "veyyon",
        "veyyon._native",
    ]


def test_a_config_may_be_toml_text(tmp_path):
    text = "[goal]\nmax_turns = 3\n"
    (path := tmp_path / "a=b.toml").write_text(text)
    for source in (text, str(path)):
        assert veyyon.Config(source).to_dict()["goal"]["max_turns"] == 3
    with pytest.raises(veyyon.ConfigError, match="line 1"):
        veyyon.Config("goal = ")
