//! The loop guard: notices an agent that repeats a short cycle of calls with the same results.

use serde::{Deserialize, Serialize};

use crate::digest::Fingerprint;

const LONGEST_CYCLE: usize = 4;
const WARN_AT_REPEATS: u32 = 3;
const STOP_AT_REPEATS: u32 = 5;
/// A cycle that holds a slow call may be a deliberate wait.
const STOP_AT_SLOW_REPEATS: u32 = 30;
const SLOW_CALL_MS: u64 = 5000;
const AGENTS_WATCHED: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Eq, Ord)]
pub(crate) enum Alarm {
    None,
    Warn,
    Stop,
}

/// The calls of one turn, by agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cycles {
    main: Trail,
    /// The least recently active first.
    subagents: Vec<(Fingerprint, Trail)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Trail {
    /// The newest first.
    last: [Fingerprint; LONGEST_CYCLE],
    /// For each cycle length, how many calls in a row equalled the call that far before them.
    matched: [u32; LONGEST_CYCLE],
    calls_since_slow: Option<u32>,
    warned: bool,
}

impl Cycles {
    pub fn observe(&mut self, agent: Option<&str>, outcome: Fingerprint, duration_ms: u64) -> Alarm {
        let Some(agent) = agent.map(Fingerprint::of) else { return self.main.observe(outcome, duration_ms) };
        let known = self.subagents.iter().rposition(|(name, _)| *name == agent);
        let mut trail = known.map(|at| self.subagents.remove(at).1).unwrap_or_default();
        if self.subagents.len() >= AGENTS_WATCHED {
            self.subagents.remove(0);
        }
        let alarm = trail.observe(outcome, duration_ms);
        self.subagents.push((agent, trail));
        alarm
    }
}

impl Trail {
    fn observe(&mut self, outcome: Fingerprint, duration_ms: u64) -> Alarm {
        self.calls_since_slow = if duration_ms >= SLOW_CALL_MS {
            Some(0)
        } else {
            self.calls_since_slow.map(|n| n.saturating_add(1))
        };
        let mut alarm = Alarm::None;
        for ((earlier, matched), length) in self.last.iter().zip(&mut self.matched).zip(1..) {
            *matched = if *earlier == outcome { matched.saturating_add(1) } else { 0 };
            let calls = matched.saturating_add(length);
            let may_be_waiting = self.calls_since_slow.is_some_and(|since| since < calls);
            let repeats = calls / length;
            if repeats >= if may_be_waiting { STOP_AT_SLOW_REPEATS } else { STOP_AT_REPEATS } {
                alarm = Alarm::Stop;
            } else if repeats >= WARN_AT_REPEATS {
                alarm = alarm.max(Alarm::Warn);
            }
        }
        let [a, b, c, _] = self.last;
        self.last = [outcome, a, b, c];
        let warned = std::mem::replace(&mut self.warned, alarm != Alarm::None);
        if warned && alarm == Alarm::Warn { Alarm::None } else { alarm }
    }
}
