use std::time::{SystemTime, UNIX_EPOCH};

use veyyon_core::Moment;

/// The system clock, counted from the Unix epoch.
pub fn now() -> Moment {
    let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Moment {
        ms: since.as_secs() * 1000 + u64::from(since.subsec_millis()),
        nanos: since.subsec_nanos() % 1_000_000,
    }
}
