//! The loop that embeds Veyyon: report what happened as an input, then do what the effects say.

mod asking;

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;
use veyyon_platform::{
    Action, Effect, Error, GoalStatus, Input, Level, LoadedConfig, Origin, Outcome, Session, SessionView,
    nearest_command, now,
};

use crate::conversation::{Conversation, Message};
use crate::key::redact;
use crate::model::Model;
use crate::tools::Tools;
use crate::ui::{self, Output, Ui, UserEvent};

pub struct Agent {
    session: Session,
    conversation: Conversation,
    model: Arc<Model>,
    model_name: String,
    tools: Tools,
    ui: Ui,
    effects: VecDeque<Effect>,
    turn: Option<Turn>,
    steers: Vec<String>,
    /// Model requests and tools in flight. Aborting one stops its request or kills its command.
    jobs: JoinSet<Done>,
    /// The calls among those jobs.
    running: Vec<String>,
    text: (UnboundedSender<String>, UnboundedReceiver<String>),
    warned_of_estimates: bool,
    last_outcome: Outcome,
}

#[derive(Default)]
struct Turn {
    id: u64,
    /// A model request or a call is under way, so the next step must wait.
    waiting: bool,
    just_compacted: bool,
    streamed: String,
}

enum Done {
    Model(asking::Answer),
    Tool { call_id: String, result: Result<String> },
}

impl Agent {
    pub fn open(path: &Path, config: LoadedConfig, model: Model, name: &str, ui: Ui) -> Result<Self> {
        Ok(Self {
            session: Session::open(path, &config)?,
            conversation: Conversation::open(path)?,
            model: Arc::new(model),
            model_name: name.into(),
            tools: Tools::new(config),
            ui,
            effects: VecDeque::new(),
            turn: None,
            steers: Vec::new(),
            jobs: JoinSet::new(),
            running: Vec::new(),
            text: unbounded_channel(),
            warned_of_estimates: false,
            last_outcome: Outcome::Done,
        })
    }

    /// Runs until the user leaves or the input ends, and gives the exit code.
    pub async fn run(mut self, first: Vec<Input>) -> Result<u8> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let (mut terminate, mut hangup) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
        self.ui.recall(&self.conversation.messages);
        for input in [Input::Tick {}].into_iter().chain(first) {
            self.apply_flag(input)?;
        }
        let stopped = loop {
            if !self.settle()? {
                break false;
            }
            let view = self.session.view();
            let busy = view.turn.is_some() || view.wake_at_ms.is_some() || !self.jobs.is_empty();
            let wait = Duration::from_millis(view.wake_at_ms.unwrap_or(0).saturating_sub(now().ms));
            self.ui.update(&view, view.model.as_deref().unwrap_or(&self.model_name), busy);
            let event = tokio::select! {
                biased;
                _ = interrupt.recv() => UserEvent::Stop,
                _ = terminate.recv() => UserEvent::Stop,
                _ = hangup.recv() => UserEvent::Stop,
                event = self.ui.next(&view, busy) => event,
                Some(text) = self.text.1.recv() => { self.stream(&text); continue }
                Some(done) = self.jobs.join_next() => { self.finish(done?)?; continue }
                () = tokio::time::sleep(wait), if view.wake_at_ms.is_some() => UserEvent::Input(Input::Tick {}),
            };
            match event {
                UserEvent::Input(input) => {
                    self.conversation.file()?;
                    if let Some(refusal) = self.try_apply(input)? {
                        self.ui.notice(Level::Error, refusal);
                    }
                }
                UserEvent::Interrupt => self.interrupt(&view)?,
                UserEvent::Quit => break false,
                UserEvent::Stop => break true,
            }
        };
        self.interrupt(&self.session.view())?;
        self.settle_notices()?;
        Ok(self.ui.finish(self.session.view().goal, self.last_outcome, stopped))
    }

    fn apply(&mut self, input: Input) -> Result<()> {
        self.effects.extend(self.session.apply(None, input)?);
        Ok(())
    }

    /// A script must not take a goal that was refused for one that went well.
    fn apply_flag(&mut self, input: Input) -> Result<()> {
        let goal_id = |this: &Self| this.session.view().goal.map(|goal| goal.id);
        let unchanged = match input {
            Input::SetGoal { .. } => goal_id(self),
            Input::ResumeGoal {} => None,
            _ => return self.apply(input),
        };
        self.apply(input)?;
        if goal_id(self) == unchanged {
            self.settle_notices()?;
            bail!("there is no goal to run");
        }
        Ok(())
    }

    /// What a person or the model sends may be past a limit. The session goes on, and this gives the reason.
    fn try_apply(&mut self, input: Input) -> Result<Option<String>> {
        match self.session.apply(None, input) {
            Ok(effects) => self.effects.extend(effects),
            Err(error @ Error::Storage { .. }) => return Err(error.into()),
            Err(refusal) => return Ok(Some(refusal.to_string())),
        }
        Ok(None)
    }

    /// Handles effects and takes steps until all that is left is to wait. False means that the user typed `/quit`.
    fn settle(&mut self) -> Result<bool> {
        loop {
            match self.effects.pop_front() {
                Some(Effect::Unhandled { text }) if ui::is_quit(&text) => return Ok(false),
                Some(effect) => self.handle(effect)?,
                None if self.turn.as_ref().is_some_and(|turn| !turn.waiting) => self.step()?,
                None => return Ok(true),
            }
        }
    }

    /// On the way out: says what is left to say, and starts nothing.
    fn settle_notices(&mut self) -> Result<bool> {
        self.effects.retain(|effect| matches!(effect, Effect::Notice { .. } | Effect::ToolResult { .. }));
        self.settle()
    }

    fn handle(&mut self, effect: Effect) -> Result<()> {
        match effect {
            Effect::StartTurn { turn, prompt, origin } => {
                let effects = self.session.apply(None, Input::TurnStarted { turn })?;
                if !effects
                    .iter()
                    .any(|it| matches!(it, Effect::EndTurn { turn: stale, .. } if *stale == turn))
                {
                    self.turn = Some(Turn { id: turn, ..Turn::default() });
                    self.ui.show(Output::Turn { turn, origin, status: &self.session.view().status_line });
                    self.add_steers()?;
                    self.conversation
                        .push(Message::Prompt { text: prompt, typed: origin == Origin::User })?;
                }
                self.effects.extend(effects);
            }
            Effect::EndTurn { turn, .. } if self.turn.as_ref().is_some_and(|it| it.id == turn) => {
                self.end_turn(Outcome::Done, None)?;
            }
            // This host never replays a call, so a `repeat` is the model asking again after a restart.
            Effect::RunTool { call_id, sandbox, .. } => {
                if let Some(call) = self.conversation.next_call().filter(|call| call.id == call_id) {
                    self.start(call_id, self.tools.clone().run(call.clone(), sandbox));
                }
            }
            Effect::Perform { call_id, action, sandbox } => {
                if let Action::RunCheck { command } = &action {
                    self.ui.show(Output::Check { command });
                }
                self.start(call_id, self.tools.clone().perform(action, sandbox));
            }
            Effect::ToolResult { call_id, text, is_error } => self.record_result(call_id, text, !is_error)?,
            Effect::Steer { text } => self.steers.push(text),
            Effect::Notice { level, text } => self.ui.notice(level, text),
            Effect::Unhandled { text } => match text.split_whitespace().next().unwrap_or("") {
                name if name.eq_ignore_ascii_case("/help") => self.ui.help(),
                name => {
                    let hint =
                        nearest_command(name).map(|it| format!(" Did you mean {it}?")).unwrap_or_default();
                    self.ui.notice(
                        Level::Warning,
                        format!("There is no command {name}.{hint} /help lists them."),
                    );
                }
            },
            // Requests and the wake time are taken from the view, which also shows when they are withdrawn.
            Effect::Ask { .. } | Effect::WakeAt { .. } | Effect::EndTurn { .. } => {}
        }
        Ok(())
    }

    /// Puts the model's next call to the gate or, when all have results, asks the model.
    fn step(&mut self) -> Result<()> {
        let Some(turn) = &mut self.turn else { return Ok(()) };
        turn.waiting = true;
        if let Some(call) = self.conversation.next_call().cloned() {
            self.ui.show(Output::Call { call_id: &call.id, name: &call.name, args: &call.args });
            let input = Input::ToolRequested {
                call_id: call.id.clone(),
                name: call.name,
                args: call.args,
                agent: None,
            };
            return self
                .try_apply(input)?
                .map_or(Ok(()), |refusal| self.record_result(call.id, refusal, false));
        }
        self.ask_model()
    }

    fn add_steers(&mut self) -> Result<()> {
        self.steers.drain(..).try_for_each(|text| self.conversation.push(Message::Steer { text }))
    }

    fn start(&mut self, call_id: String, work: impl Future<Output = Result<String>> + Send + 'static) {
        self.running.push(call_id.clone());
        self.jobs.spawn(async move { Done::Tool { call_id, result: work.await } });
    }

    fn stream(&mut self, text: &str) {
        if let Some(turn) = &mut self.turn {
            turn.streamed += text;
            self.ui.stream(text);
        }
    }

    /// Closes the text that was being streamed, and gives all of it.
    fn end_stream(&mut self) -> String {
        while let Ok(text) = self.text.1.try_recv() {
            self.stream(&text);
        }
        let text = self.turn.as_mut().map(|turn| std::mem::take(&mut turn.streamed)).unwrap_or_default();
        self.ui.end_stream(&text);
        text
    }

    fn finish(&mut self, done: Done) -> Result<()> {
        match done {
            Done::Model(answer) => self.finish_reply(answer),
            Done::Tool { call_id, result } => self.finish_tool(call_id, result),
        }
    }

    fn finish_tool(&mut self, call_id: String, result: Result<String>) -> Result<()> {
        self.running.retain(|id| *id != call_id);
        let (ok, output) = (result.is_ok(), redact(result.unwrap_or_else(|error| format!("{error:#}"))));
        self.record_result(call_id.clone(), output.clone(), ok)?;
        self.apply(Input::ToolFinished { call_id, ok, output })
    }

    /// Only the model's own calls enter the conversation: a `Perform` has another id.
    fn record_result(&mut self, call_id: String, text: String, ok: bool) -> Result<()> {
        if self.conversation.next_call().is_some_and(|call| call.id == call_id) {
            let text = if text.is_empty() { "[No output.]".into() } else { text };
            self.ui.show(Output::Result { call_id: &call_id, ok, text: &text });
            self.conversation.push(Message::Result { call_id, text })?;
            self.turn.iter_mut().for_each(|turn| turn.waiting = false);
        }
        Ok(())
    }

    fn interrupt(&mut self, view: &SessionView) -> Result<()> {
        if self.turn.is_some() {
            self.ui.end_stream("");
            self.ui.notice(Level::Warning, "Interrupted.".into());
            self.end_turn(Outcome::Interrupted, None)
        } else if view
            .goal
            .as_ref()
            .is_some_and(|it| it.status == GoalStatus::Active || view.wake_at_ms.is_some())
        {
            self.apply(Input::PauseGoal {})
        } else {
            Ok(())
        }
    }

    fn end_turn(&mut self, outcome: Outcome, retry_at_ms: Option<u64>) -> Result<()> {
        // Dropping the set aborts its jobs.
        self.jobs = JoinSet::new();
        let text = self.end_stream();
        if !text.is_empty() {
            self.conversation.push(Message::Reply { text, calls: Vec::new() })?;
        }
        if let Some(Turn { id: turn, .. }) = self.turn.take() {
            self.last_outcome = outcome;
            self.apply(Input::TurnEnded { turn, outcome, retry_at_ms })?;
        }
        for call_id in std::mem::take(&mut self.running) {
            self.finish_tool(call_id, Err(anyhow!("Stopped before it finished.")))?;
        }
        Ok(())
    }
}
