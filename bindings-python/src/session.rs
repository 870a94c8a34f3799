use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use veyyon_platform::python::Count;
use veyyon_platform::{
    self as veyyon, ContextPlan, ContextSlots, Effect, Input, Outcome, SandboxMode, SessionView, Setting,
    Usage, Verdict,
};

use crate::config::{Config, load};
use crate::convert::{Budget, Payload, Text, Texts, loads};
use crate::guarded;

/// One conversation's goal, plan and permissions. It pickles, and threads may share it.
///
/// `config` is a dict, a `Config`, JSON or TOML text, or the path of a JSON or TOML file. Each input takes `now_ms`
/// (by default the system clock) and returns the effects to handle, in order.
#[pyclass(module = "veyyon", frozen, weakref)]
pub struct Session {
    inner: veyyon::Session,
    on_disk: bool,
}

type Effects = PyResult<Vec<Effect>>;

impl Session {
    fn apply(&self, py: Python<'_>, now_ms: Option<Count>, input: Input) -> Effects {
        let apply = || self.inner.apply(now_ms.map(|now| now.0), input);
        // In memory an input takes less time than handing over the GIL does.
        guarded(|| if self.on_disk { py.detach(apply) } else { apply() })
    }
}

/// Adds a method for each input: its parameters, each with its default if it has one, then the input to apply.
macro_rules! with_inputs {
    (
        { $($methods:tt)* }
        $($(#[doc = $doc:tt])+ $name:ident($($arg:ident: $type:ty $(= $default:ident $(::$member:ident $(($($none:tt)*))?)?)?),*) $($text:literal)? => $input:expr;)+
    ) => {
        #[pymethods]
        impl Session {
            $($methods)*

            $(
                $(#[doc = $doc])+
                #[pyo3(signature = ($($arg $(= $default $(::$member $(($($none)*))?)?)?,)* *, now_ms = None) $(, text_signature = $text)?)]
                fn $name(&self, py: Python<'_>, $($arg: $type,)* now_ms: Option<Count>) -> Effects {
                    self.apply(py, now_ms, $input)
                }
            )+
        }
    };
}

with_inputs! {
    {
        #[new]
        #[pyo3(signature = (config=None))]
        fn new(config: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
            let config = load(config)?;
            guarded(|| Ok(Self { inner: veyyon::Session::new(&config), on_disk: false }))
        }

        /// The session that gave this snapshot, exactly. Rules and other settings come from `config`.
        #[staticmethod]
        #[pyo3(signature = (text, config=None))]
        fn restore(text: Text, config: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
            let config = load(config)?;
            guarded(|| Ok(Self { inner: veyyon::Session::restore(&text.0, &config)?, on_disk: false }))
        }

        /// The session kept in that file, which is created if need be and locked until `close` or collection.
        ///
        /// The effects of opening come first in the next input's result: `tick()` collects them.
        #[staticmethod]
        #[pyo3(signature = (path, config=None))]
        fn open(py: Python<'_>, path: PathBuf, config: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
            let config = load(config)?;
            guarded(|| Ok(Self { inner: py.detach(|| veyyon::Session::open(&path, &config))?, on_disk: true }))
        }

        /// Releases the session's file. Later inputs fail.
        fn close(&self) -> PyResult<()> {
            guarded(|| {
                self.inner.close();
                Ok(())
            })
        }

        fn __enter__(slf: Py<Self>) -> Py<Self> {
            slf
        }

        #[pyo3(signature = (*_error))]
        fn __exit__(&self, _error: &Bound<'_, PyTuple>) -> PyResult<()> {
            self.close()
        }

        /// The config that the session runs under.
        #[getter]
        fn config(&self) -> Config {
            Config(self.inner.config())
        }

        /// Enough to redraw a UI from nothing.
        fn view(&self) -> PyResult<SessionView> {
            guarded(|| Ok(self.inner.view()))
        }

        /// The text for the model's system prompt. Read it before each model request.
        fn context(&self) -> PyResult<String> {
            guarded(|| Ok(self.inner.context()))
        }

        /// Veyyon's own tools now on offer: dicts of `name`, `description` and `parameters`, a JSON Schema.
        fn tools<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
            let as_dict = |tool: veyyon::ToolSchema| {
                let dict = PyDict::new(py);
                dict.set_item("name", tool.name)?;
                dict.set_item("description", tool.description)?;
                dict.set_item("parameters", loads(py, &tool.parameters)?)?;
                Ok(dict)
            };
            guarded(|| Ok(self.inner.tools()))?.into_iter().map(as_dict).collect()
        }

        /// The names in `tools()`, for hosts that keep the schemas in a form of their own.
        fn tool_names(&self) -> PyResult<Vec<String>> {
            guarded(|| Ok(self.inner.tools().into_iter().map(|tool| tool.name).collect()))
        }

        /// What the gate would do with this call, and why. Nothing changes.
        #[pyo3(signature = (name, args, agent=None))]
        fn check(&self, name: Text, args: Payload, agent: Option<Text>) -> PyResult<Verdict> {
            guarded(|| Ok(self.inner.check(&name.0, &args.0, agent.as_ref().map(|agent| &*agent.0))))
        }

        /// What the gate would do with this shell command, and why. Nothing changes.
        fn check_command(&self, command: Text) -> PyResult<Verdict> {
            guarded(|| Ok(self.inner.check_command(&command.0)))
        }

        /// What to keep of each part of a model request, and when to compact.
        #[pyo3(signature = (slots, window=None))]
        fn assemble(&self, slots: ContextSlots, window: Option<Count>) -> PyResult<ContextPlan> {
            guarded(|| Ok(self.inner.assemble(slots, window.map(|window| window.0))))
        }

        /// The state as JSON text, for `restore`.
        fn snapshot(&self) -> PyResult<String> {
            guarded(|| Ok(self.inner.snapshot()))
        }

        fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String, Config))> {
            Ok((py.get_type::<Self>().getattr("restore")?, (self.snapshot()?, self.config())))
        }

        fn __repr__(&self) -> PyResult<String> {
            let view = self.view()?;
            let goal = view.goal.map_or("None".into(), |goal| format!("'{}'", goal.status));
            Ok(format!("<Session mode='{}' permission='{}' goal={goal}>", view.mode, view.permission))
        }
    }

    /// A line that the user typed: a slash command or a message.
    user_input(text: Text) => Input::UserInput { text: text.0 };
    /// A message that is never read as a command, for text from elsewhere.
    user_message(text: Text) => Input::UserMessage { text: text.0 };

    /// `/goal set`: creates or replaces the goal. `checks` are commands that must pass before it completes.
    set_goal(objective: Text, token_budget: Option<Budget> = None, checks: Texts = Texts::default())
        "($self, objective, token_budget=None, checks=(), *, now_ms=None)"
        => Input::SetGoal { objective: objective.0, token_budget: token_budget.map(|it| it.0), checks: checks.0 };
    /// `/goal show`: describes the goal and its card in a notice.
    show_goal() => Input::ShowGoal {};
    /// `/goal pause`.
    pause_goal() => Input::PauseGoal {};
    /// `/goal resume`.
    resume_goal() => Input::ResumeGoal {};
    /// `/goal drop`.
    drop_goal() => Input::DropGoal {};
    /// `/goal budget`: sets the budget of this and later goals, or lifts it with `None`.
    set_budget(token_budget: Option<Budget>) => Input::SetBudget { token_budget: token_budget.map(|it| it.0) };
    /// `/goal add-check`: a command that must pass before the goal completes.
    add_check(command: Text) => Input::AddCheck { command: command.0 };
    /// `/goal add-constraint`: a rule that stays in the model's context until the goal ends.
    add_constraint(text: Text) => Input::AddConstraint { text: text.0 };
    /// `/guided-goal`: has the model interview the user and propose a goal.
    guided_goal(idea: Option<Text> = None) => Input::GuidedGoal { idea: idea.map(|it| it.0) };
    /// A reviewer's finding, which blocks completion until it is closed.
    open_finding(id: String, text: Text) => Input::OpenFinding { id, text: text.0 };
    /// A finding is dealt with.
    close_finding(id: String) => Input::CloseFinding { id };

    /// `/plan`, or Shift+Tab.
    toggle_plan() => Input::TogglePlan {};
    /// `/plan <prompt>`: enters plan mode and submits the prompt.
    enter_plan(prompt: Option<Text> = None) => Input::EnterPlan { prompt: prompt.map(|it| it.0) };
    /// `/plan off`.
    leave_plan() => Input::LeavePlan {};
    /// `/plan-review`: opens the review of the current draft again.
    review_plan() => Input::ReviewPlan {};
    /// `/vibe`.
    toggle_vibe() => Input::ToggleVibe {};
    /// `/permission <preset>`.
    set_permission(preset: SandboxMode) => Input::SetPermission { preset };
    /// `/permissions`: opens a picker.
    pick_permission() => Input::PickPermission {};
    /// `/preset`: chooses which modes are available, or opens a picker with no name.
    set_preset(name: Option<Text> = None) => Input::SetPreset { name: name.map(|it| it.0) };
    /// `/settings`: shows the settings.
    show_settings() => Input::ShowSettings {};
    /// `/settings <key> <value>`.
    set_setting(key: Setting, value: bool) => Input::SetSetting { key, value };

    /// The host is about to run that turn. A stale one gets `EndTurn`.
    turn_started(turn: Count) => Input::TurnStarted { turn: turn.0 };
    /// A model response was billed. Figures that repeat a `response_id` are its running totals.
    tokens_used(usage: Usage, response_id: Option<Text> = None)
        => Input::TokensUsed { usage, response_id: response_id.map(|it| it.0) };
    /// The model wants a tool. `args` is a mapping or JSON text, and `agent` names a subagent.
    tool_requested(call_id: String, name: Text, args: Payload, agent: Option<Text> = None)
        => Input::ToolRequested { call_id, name: name.0, args: args.0, agent: agent.map(|it| it.0) };
    /// A `RunTool` or a `Perform` is done. `output` may be any value.
    tool_finished(call_id: String, ok: bool, output: Payload = Payload::default())
        "($self, call_id, ok, output='', *, now_ms=None)"
        => Input::ToolFinished { call_id, ok, output: output.0 };
    /// The turn is over. `retry_at_ms` goes with the outcome `retryable`.
    turn_ended(turn: Count, outcome: Outcome = Outcome::Done, retry_at_ms: Option<Count> = None)
        "($self, turn, outcome='done', retry_at_ms=None, *, now_ms=None)"
        => Input::TurnEnded { turn: turn.0, outcome, retry_at_ms: retry_at_ms.map(|it| it.0) };
    /// The user's reply to an `Ask`. Any request takes the option `dismiss`.
    answer(request_id: String, option: String, text: Option<Text> = None)
        => Input::Answer { request_id, option, text: text.map(|it| it.0) };
    /// A wake time came.
    tick() => Input::Tick {};
    /// The host compacted the history.
    compacted() => Input::Compacted {};
    /// The process restarted.
    reopened() => Input::Reopened {};
}
