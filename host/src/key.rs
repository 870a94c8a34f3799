//! The API key, which goes to the endpoint and nowhere else.

use std::ffi::CString;
use std::sync::OnceLock;

/// Shorter keys are the placeholders that local servers take, such as `ollama`: ordinary words.
const SHORTEST_SECRET: usize = 12;

static SECRETS: OnceLock<Vec<String>> = OnceLock::new();

/// Removes these variables, and any other that holds the same key, from this process.
/// Call it before any thread starts.
pub fn forget(names: &[&str]) {
    let values = names.iter().filter_map(|name| std::env::var(name).ok()).map(|key| key.trim().to_owned());
    let secrets = SECRETS.get_or_init(|| values.filter(|key| key.len() >= SHORTEST_SECRET).collect());
    for (name, value) in std::env::vars_os() {
        let holds_key = secrets.iter().any(|key| value.to_string_lossy().contains(key));
        if (holds_key || names.iter().any(|known| name == *known))
            && let Ok(c_name) = CString::new(name.as_encoded_bytes())
        {
            // `/proc/<pid>/environ` and `ps` show the original block, which unsetting leaves as it was.
            // SAFETY: there is one thread, and `getenv` points at a writable, terminated string.
            unsafe {
                let stored = libc::getenv(c_name.as_ptr());
                if !stored.is_null() {
                    stored.write_bytes(0, libc::strlen(stored));
                }
                libc::unsetenv(c_name.as_ptr());
            }
        }
    }
    // The user's other processes, commands among them, may then not read this one's memory.
    #[cfg(target_os = "linux")]
    rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable).ok();
}

/// For text on its way to the screen, the model or a file.
pub fn redact(text: String) -> String {
    SECRETS.get().into_iter().flatten().fold(text, |text, key| text.replace(key, "[API key]"))
}
