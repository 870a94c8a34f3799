//! Counts tokens once, however often they are reported.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::Usage;
use crate::digest::{Fingerprint, Recent, push_bounded};

/// A report that is repeated after this many other responses is charged again, which errs toward stopping.
const RESPONSES_REMEMBERED: usize = 256;

/// What a goal has spent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Meter {
    pub tokens: u64,
    pub cache_read_tokens: u64,
    pub time_ms: u64,
    pub turns: u64,
}

impl Meter {
    pub fn charge(&mut self, usage: Usage, count_cache_reads: bool) {
        let cache_read = if count_cache_reads { usage.cache_read } else { 0 };
        self.tokens = [usage.input, usage.output, usage.cache_write, cache_read]
            .into_iter()
            .fold(self.tokens, u64::saturating_add);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(usage.cache_read);
    }
}

/// The running totals of recent responses, kept with or without a goal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Responses {
    pub ids: Recent<RESPONSES_REMEMBERED>,
    /// Input, output, cache reads and cache writes, in the order of `ids`.
    pub totals: VecDeque<[u64; 4]>,
}

impl Responses {
    /// The part of a report that has not been seen before.
    pub fn growth(&mut self, response_id: Option<&str>, report: Usage) -> Usage {
        let Some(id) = response_id.filter(|id| !id.is_empty()).map(Fingerprint::of) else { return report };
        let figures = |usage: Usage| [usage.input, usage.output, usage.cache_read, usage.cache_write];
        let Some(total) = self.ids.position(id).and_then(|at| self.totals.get_mut(at)) else {
            self.ids.push(id);
            push_bounded(&mut self.totals, figures(report), RESPONSES_REMEMBERED);
            return report;
        };
        let [input, output, cache_read, cache_write] = *total;
        let seen = Usage { input, output, cache_read, cache_write };
        *total = figures(report.combine(seen, u64::max));
        report.combine(seen, u64::saturating_sub)
    }
}
