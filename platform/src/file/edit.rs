//! The difference between two snapshots. Storing results, not inputs, means that no later release or config can
//! change what a stored session holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use veyyon_core::StateChange;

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
    /// From that index of the array, replace that many items by these.
    Splice(String, usize, usize, Vec<V>),
}

pub(super) fn from_changes(changes: &[StateChange]) -> serde_json::Result<Vec<Edit<&RawValue>>> {
    let mut edits = Vec::new();
    for change in changes {
        match change {
            StateChange::Value { key, old, new } => between(format!("/{key}"), old, new, &mut edits)?,
            StateChange::Splice { key, at, removed, added } => {
                let added = added.iter().map(|item| serde_json::from_str(item)).collect::<Result<_, _>>()?;
                edits.push(Edit::Splice(format!("/{key}"), *at, *removed, added));
            }
        }
    }
    Ok(edits)
}

/// Adds the edits that turn one compact JSON text into another, for the value at `pointer`.
fn between<'a>(
    pointer: String,
    old: &str,
    new: &'a str,
    edits: &mut Vec<Edit<&'a RawValue>>,
) -> serde_json::Result<()> {
    type Fields<'a> = BTreeMap<&'a str, &'a RawValue>;
    if new.len() > SMALL_BYTES {
        if let Some((dropped, added)) = rolled(old, new) {
            edits.push(Edit::Roll(pointer, dropped, added));
            return Ok(());
        }
        if let (Ok(old), Ok(new)) = (serde_json::from_str::<Fields>(old), serde_json::from_str::<Fields>(new))
            && old.keys().eq(new.keys())
            && !new.keys().any(|key| key.contains(['/', '~']))
        {
            let mut changed = old.into_values().zip(new).filter(|(old, (_, new))| old.get() != new.get());
            return changed.try_for_each(|(old, (key, new))| {
                between(format!("{pointer}/{key}"), old.get(), new.get(), edits)
            });
        }
    }
    edits.push(Edit::Set(pointer, serde_json::from_str(new)?));
    Ok(())
}

/// How many items an array lost from its front, and those that it gained. What stayed is compared as text, unparsed.
fn rolled<'a>(old: &str, new: &'a str) -> Option<(usize, Vec<&'a RawValue>)> {
    let items = |array: &'_ str| array.starts_with('[').then(|| 1..array.len() - 1);
    let (mut kept, new) = (&old[items(old)?], &new[items(new)?]);
    for dropped in 0..=MOST_DROPPED {
        if let Some(mut rest) = new.strip_prefix(kept).filter(|rest| rest.is_empty() || rest.starts_with(','))
        {
            let mut added = Vec::new();
            while let Some(more) = rest.strip_prefix(',') {
                let item = first_item(more)?;
                rest = &more[item.get().len()..];
                added.push(item);
            }
            return Some((dropped, added));
        }
        kept = kept[first_item(kept)?.get().len()..].strip_prefix(',')?;
    }
    None
}

fn first_item(items: &str) -> Option<&RawValue> {
    Deserialize::deserialize(&mut serde_json::Deserializer::from_str(items)).ok()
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
            Self::Splice(pointer, at, removed, added) => {
                let end = at.checked_add(removed)?;
                place(state, &pointer)?
                    .as_array_mut()
                    .filter(|items| items.len() >= end)?
                    .splice(at..end, added);
            }
        }
        Some(())
    }
}

/// Keys here need no escapes, which spares the allocations of `Value::pointer_mut`.
fn place<'a>(state: &'a mut Value, pointer: &str) -> Option<&'a mut Value> {
    pointer.split('/').skip(1).try_fold(state, |value, key| value.get_mut(key))
}
