//! A hostile model, an impatient user and a flaky host, played against the core from a seed.

mod actors;
mod invariants;

use fastrand::Rng;
use serde_json::json;
use veyyon_core::{Config, Effect, Input, LoadedConfig, NoLinks, Outcome, Session};

use self::invariants::Observer;
pub use self::invariants::Violation;

/// How many inputs the flaky host may send again later.
const INPUTS_REPLAYED: usize = 12;

#[derive(Clone)]
pub struct Simulation {
    config: LoadedConfig,
    session: Session,
    /// A copy that was restored at some earlier step, and has had the same inputs since.
    twin: Session,
    observer: Observer,
    now_ms: u64,
    sent: Vec<Input>,
}

impl Simulation {
    pub fn new(seed: u64) -> Self {
        let mut dice = Rng::with_seed(seed);
        let config = json!({
            "workspace": "/w", "home": "/home/u", "host_sandbox": dice.bool(), "can_ask": dice.u8(..5) > 0,
            "tools": {"bash": "shell", "read": "read", "write": "write", "fetch": "network", "task": "delegate"},
            "permissions": {"deny": ["Edit(keep/**)", "Bash(curl *)"], "allow": ["Edit(src/**)", "Bash(rm *)", "Bash(curl x)"]},
            "goal": {"max_turns": dice.u32(2..8), "resume_on_open": dice.bool(), "model_can_create": dice.u8(..4) > 0},
        });
        let config = LoadedConfig::new(Config::read(&config).unwrap(), NoLinks).unwrap();
        let session = Session::new(&config);
        Self {
            observer: Observer::new(session.view()),
            twin: session.clone(),
            session,
            config,
            now_ms: 1000,
            sent: vec![],
        }
    }

    /// Plays one step, which the seed alone decides, and checks every invariant.
    pub fn step(&mut self, seed: u64) -> Result<(), Violation> {
        let dice = &mut Rng::with_seed(seed);
        self.now_ms = match dice.u8(..20) {
            0 => self.now_ms.saturating_sub(dice.u64(..100_000)),
            1 => self.now_ms + dice.u64(..100_000),
            _ => self.now_ms + dice.u64(..500),
        };
        if dice.u8(..25) == 0 {
            let restored = Session::restore(&self.twin.snapshot(), &self.config);
            self.twin = restored.map_err(|error| Violation::new("restore", error))?;
        }
        let input = match dice.u8(..100) {
            0 => return self.clone().ends_without_the_user(dice),
            1..14 => actors::user(dice, &self.observer),
            14..22 if !self.sent.is_empty() => self.sent[dice.usize(..self.sent.len())].clone(),
            14..50 => actors::host(dice, &self.observer),
            _ => actors::model(dice, &self.observer),
        };
        if !invariants::is_users(&input) || matches!(input, Input::Answer { .. }) {
            self.sent.push(input.clone());
            self.sent.drain(..self.sent.len().saturating_sub(INPUTS_REPLAYED));
        }
        self.apply(input).map(drop)
    }

    fn apply(&mut self, input: Input) -> Result<Vec<Effect>, Violation> {
        let Ok(effects) = self.session.apply(self.now_ms, input.clone()) else {
            // The twin never saw the input.
            if self.session.snapshot() != self.twin.snapshot() {
                return Err(Violation::new("error", format!("{input:?} was refused, yet the state differs")));
            }
            return Ok(Vec::new());
        };
        let view = self.session.view();
        if self.twin.apply(self.now_ms, input.clone()).as_ref() != Ok(&effects) || self.twin.view() != view {
            return Err(Violation::new(
                "restore",
                format!("a restored session decided otherwise on {input:?}"),
            ));
        }
        let checked = self.observer.observe(&input, &effects, view);
        checked.map_err(|it| {
            Violation::new(it.invariant, format!("{}\n  on {input:?}\n  with {effects:?}", it.detail))
        })?;
        Ok(effects)
    }

    /// Leaves the model alone with a diligent host. The turn limit bounds what it can start.
    fn ends_without_the_user(mut self, dice: &mut Rng) -> Result<(), Violation> {
        let mut automatic_turns_left = self.config.config().goal.max_turns.unwrap() + 1;
        loop {
            let Some(turn) = self.observer.view.turn.clone() else {
                let Some(at_ms) = self.observer.view.wake_at_ms else { return Ok(()) };
                self.now_ms = at_ms;
                self.apply(Input::Tick {})?;
                continue;
            };
            if turn.origin == veyyon_core::Origin::Goal {
                let endless =
                    || Violation::new("ends", "the goal outran its turn limit with no word from the user");
                automatic_turns_left = automatic_turns_left.checked_sub(1).ok_or_else(endless)?;
            }
            self.apply(Input::TurnStarted { turn: turn.id })?;
            for _ in 0..dice.u8(..5) {
                self.apply(actors::model(dice, &self.observer))?;
                if let Some(call_id) = self.observer.running.last().cloned() {
                    self.apply(Input::ToolFinished { call_id, ok: true, output: dice.u64(..).to_string() })?;
                }
            }
            let outcome = if dice.u8(..6) == 0 { Outcome::Retryable } else { Outcome::Done };
            self.apply(Input::TurnEnded { turn: turn.id, outcome, retry_at_ms: None })?;
        }
    }
}

/// Plays one seeded session.
pub fn run(seed: u64, steps: u64) -> Result<(), Violation> {
    let (mut simulation, mut dice) = (Simulation::new(seed), Rng::with_seed(!seed));
    (0..steps).try_for_each(|_| simulation.step(dice.u64(..)))
}
