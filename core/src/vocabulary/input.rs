use std::fmt::Write;

use macro_rules_attribute::apply;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::{SandboxMode, Usage};

/// Something that happened. Slash commands parse into the typed commands.
#[apply(tagged!)]
pub enum Input {
    /// A line that the user typed: a slash command or a message.
    UserInput { text: String },
    /// A message that is never read as a command, for text from elsewhere.
    UserMessage { text: String },

    /// `/goal set`: create or replace the goal. With no budget here, the one from `/goal budget` applies.
    SetGoal {
        objective: String,
        token_budget: Option<u64>,
        #[serde(default)]
        checks: Vec<String>,
    },
    /// `/goal show`: describe the goal and its card in a notice.
    ShowGoal {},
    /// `/goal pause`.
    PauseGoal {},
    /// `/goal resume`.
    ResumeGoal {},
    /// `/goal drop`.
    DropGoal {},
    /// `/goal budget`: set the budget of this and later goals, or lift it with none.
    SetBudget { token_budget: Option<u64> },
    /// `/goal add-check`: a command that must pass before the goal completes.
    AddCheck { command: String },
    /// `/goal add-constraint`: a rule that stays in the model's context until the goal ends.
    AddConstraint { text: String },
    /// `/guided-goal`: have the model interview the user and propose a goal.
    GuidedGoal { idea: Option<String> },
    /// A reviewer's finding, which blocks completion until it is closed.
    OpenFinding { id: String, text: String },
    /// A finding is dealt with.
    CloseFinding { id: String },

    /// `/plan`, or Shift+Tab.
    TogglePlan {},
    /// `/plan <prompt>`: enter plan mode and submit the prompt.
    EnterPlan { prompt: Option<String> },
    /// `/plan off`.
    LeavePlan {},
    /// `/plan-review`: open the review of the current draft again.
    ReviewPlan {},
    /// `/vibe`.
    ToggleVibe {},
    /// `/permission <preset>`.
    SetPermission { preset: SandboxMode },
    /// `/permissions`: open a picker.
    PickPermission {},
    /// `/preset`: choose which modes are available, or open a picker with no name.
    SetPreset { name: Option<String> },
    /// `/settings`: show the settings.
    ShowSettings {},
    /// `/settings <key> <value>`.
    SetSetting { key: Setting, value: bool },

    /// The host is about to run that turn. A stale one gets `EndTurn`.
    TurnStarted { turn: u64 },
    /// A model response was billed. Figures that repeat a `response_id` are its running totals.
    TokensUsed { usage: Usage, response_id: Option<String> },
    /// The model wants a tool. `args` is JSON text, and `agent` names a subagent.
    ToolRequested {
        call_id: String,
        name: String,
        #[serde(default, deserialize_with = "json_text")]
        #[cfg_attr(feature = "schema", schemars(with = "serde_json::Value"))]
        args: String,
        agent: Option<String>,
    },
    /// A `RunTool` or a `Perform` is done.
    ToolFinished {
        call_id: String,
        ok: bool,
        #[serde(default)]
        output: String,
    },
    /// The turn is over. `retry_at_ms` goes with the outcome `retryable`.
    TurnEnded {
        turn: u64,
        #[serde(default)]
        outcome: Outcome,
        retry_at_ms: Option<u64>,
    },
    /// The user's reply to an `Ask`. Any request takes the option `dismiss`.
    Answer { request_id: String, option: String, text: Option<String> },
    /// A wake time came.
    Tick {},
    /// The host compacted the history.
    Compacted {},
    /// The process restarted.
    Reopened {},
}

/// Reads tool arguments given either as JSON text or as the JSON value itself.
pub fn json_text<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    from.deserialize_any(JsonText)
}

/// Keeps a repeated key, which a `Value` would drop, so that the gate sees it and refuses the call.
struct JsonText;

impl<'de> Visitor<'de> for JsonText {
    type Value = String;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a JSON object, or JSON text")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.into())
    }

    fn visit_unit<E>(self) -> Result<String, E> {
        Ok(String::new())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<String, A::Error> {
        Ok(Value::deserialize(SeqAccessDeserializer::new(items))?.to_string())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<String, A::Error> {
        let mut text = String::from("{");
        while let Some((key, value)) = entries.next_entry::<Value, Value>()? {
            let _ = write!(text, "{}{key}:{value}", if text.len() > 1 { "," } else { "" });
        }
        Ok(text + "}")
    }
}

words! {
    /// How a turn ended.
    #[derive(Default)]
    pub enum Outcome {
        /// The model finished.
        #[default]
        Done = "done",
        /// The user stopped it.
        Interrupted = "interrupted",
        /// It was cut short to deliver a message.
        Steered = "steered",
        /// It failed in a way that may pass, such as a rate limit.
        Retryable = "retryable",
        /// It failed for good.
        Failed = "failed",
    }
}

words! {
    /// What `/settings` can change.
    pub enum Setting {
        PlanEnabled = "plan.enabled",
        GoalEnabled = "goal.enabled",
    }
}

/// When an input happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    /// Milliseconds, usually since the Unix epoch.
    pub ms: u64,
    /// Nanoseconds past `ms`. They keep apart the plan files of sessions that act in the same millisecond.
    pub nanos: u32,
}

impl From<u64> for Moment {
    fn from(ms: u64) -> Self {
        Self { ms, nanos: 0 }
    }
}
