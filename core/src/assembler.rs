//! Decides how much of each part of a model request to keep.

use crate::{ContextPlan, ContextSlots};

/// Models attend poorly past this, whatever they accept.
pub(crate) const WINDOW_CEILING: u64 = 256_000;
/// Of the room beside the required slots. The rest is for the reply and the next tool results.
const COMPACT_AT_PERCENT: u64 = 80;
/// Well below `COMPACT_AT_PERCENT`, so that compactions, which cost the prompt cache, are rare.
const COMPACT_TO_PERCENT: u64 = 40;

pub(crate) fn assemble(sizes: ContextSlots, window: u64) -> ContextPlan {
    let window = window.min(WINDOW_CEILING);
    let total = |slots: [u64; 3]| slots.into_iter().fold(0, u64::saturating_add);
    let required = total([sizes.system_rules, sizes.goal_card, sizes.active_instructions]);
    let optional = total([sizes.fresh_tail, sizes.compaction_prefix, sizes.retrieved_detail]);
    let room = window.saturating_sub(required);
    let most = room * COMPACT_AT_PERCENT / 100;
    let compact = optional > most;
    let mut keep = sizes;
    if compact {
        // The tail comes first, but a quarter is held for the summary of what it loses.
        let target = room * COMPACT_TO_PERCENT / 100;
        keep.fresh_tail = sizes.fresh_tail.min(target - target / 4);
        let to_summarise = sizes.compaction_prefix.saturating_add(sizes.fresh_tail - keep.fresh_tail);
        keep.compaction_prefix = to_summarise.min(target - keep.fresh_tail);
        keep.retrieved_detail = sizes.retrieved_detail.min(target - keep.fresh_tail - keep.compaction_prefix);
    }
    ContextPlan {
        keep,
        compact,
        compact_at: required.min(window) + most,
        overflow: required.saturating_sub(window),
        window,
    }
}
