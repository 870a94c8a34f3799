use std::sync::Once;

use serde_json::{Value, json};
use veyyon_platform::{Config, Input, LoadedConfig, Result, Session, load};

/// libFuzzer's hook aborts at any panic, even at the bash parser's, which the core catches. One that is not
/// caught still aborts the run.
static SPARE_THE_PARSER: Once = Once::new();

pub fn config(permissions: Value) -> Result<LoadedConfig> {
    SPARE_THE_PARSER.call_once(|| {
        let abort = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !panic.location().is_some_and(|at| at.file().contains("shuck-")) {
                abort(panic);
            }
        }));
    });
    let config = json!({
        "workspace": "/w", "home": "/home/u", "resolve_links": false, "case_insensitive": false,
        "tools": {"bash": "shell", "read": "read", "write": "write", "fetch": "network", "task": "delegate"},
        "permissions": permissions,
    });
    Config::read(config).and_then(load)
}

pub fn say(session: &Session, text: &str) {
    let _ = session.apply(Some(1000), Input::UserInput { text: text.into() });
}

/// Every query answers, and the session survives being stored.
pub fn assert_whole(session: &Session) {
    let copy = Session::restore(&session.snapshot(), &session.config()).unwrap();
    assert_eq!(
        (copy.view(), copy.context(), copy.tools()),
        (session.view(), session.context(), session.tools())
    );
}
