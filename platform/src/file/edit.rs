//! The difference between two snapshots. Storing results, not inputs, means that no later release or config can
//! change what a stored session holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// Below this, writing a value whole is no longer than describing a change to it.
const SMALL_BYTES: usize = 120;
/// How many items a queue can lose from its front in one step and still be written as a change.
const MOST_DROPPED: usize = 2;

/// One change at a JSON pointer.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Edit<V> {
    Set(String, V),
    /// Drop that many items from the front of the array, and append these.
    Roll(String, usize, Vec<V>),
}

pub(super) fn between<'a>(old: &str, new: &'a str) -> serde_json::Result<Vec<Edit<&'a RawValue>>> {
    let mut edits = Vec::new();
    if old != new && !compare_objects("", old, new, &mut edits) {
        edits.push(Edit::Set(String::new(), serde_json::from_str(new)?));
    }
    Ok(edits)
}

/// Says whether both are objects with the same keys, in which case their differences are now in `edits`.
fn compare_objects<'a>(pointer: &str, old: &str, new: &'a str, edits: &mut Vec<Edit<&'a RawValue>>) -> bool {
    type Fields<'a> = BTreeMap<&'a str, &'a RawValue>;
    let (Ok(old), Ok(new)) = (serde_json::from_str::<Fields>(old), serde_json::from_str::<Fields>(new))
    else {
        return false;
    };
    if !old.keys().eq(new.keys()) || new.keys().any(|key| key.contains(['/', '~'])) {
        return false;
    }
    for (old, (key, new)) in old.into_values().zip(new).filter(|(old, (_, new))| old.get() != new.get()) {
        let pointer = format!("{pointer}/{key}");
        let is_large = new.get().len() > SMALL_BYTES;
        if is_large && new.get().starts_with('{') && compare_objects(&pointer, old.get(), new.get(), edits) {
            continue;
        }
        edits.push(
            match (is_large && new.get().starts_with('[')).then(|| rolled(old.get(), new.get())).flatten() {
                Some((dropped, added)) => Edit::Roll(pointer, dropped, added),
                None => Edit::Set(pointer, new),
            },
        );
    }
    true
}

fn rolled<'a>(old: &str, new: &'a str) -> Option<(usize, Vec<&'a RawValue>)> {
    let old: Vec<&RawValue> = serde_json::from_str(old).ok()?;
    let mut new: Vec<&RawValue> = serde_json::from_str(new).ok()?;
    let continues = |kept: &[&RawValue]| {
        kept.len() <= new.len() && kept.iter().zip(&new).all(|(a, b)| a.get() == b.get())
    };
    let dropped = (0..=MOST_DROPPED.min(old.len())).find(|dropped| continues(&old[*dropped..]))?;
    Some((dropped, new.split_off(old.len() - dropped)))
}

impl Edit<Value> {
    /// `None` if the state has no such place.
    pub fn apply(self, state: &mut Value) -> Option<()> {
        match self {
            Self::Set(pointer, value) => *place(state, &pointer)? = value,
            Self::Roll(pointer, dropped, added) => {
                let items = place(state, &pointer)?.as_array_mut().filter(|items| items.len() >= dropped)?;
                items.drain(..dropped);
                items.extend(added);
            }
        }
        Some(())
    }
}

/// Keys here need no escapes, which spares the allocations of `Value::pointer_mut`.
fn place<'a>(state: &'a mut Value, pointer: &str) -> Option<&'a mut Value> {
    pointer.split('/').skip(1).try_fold(state, |value, key| value.get_mut(key))
}
