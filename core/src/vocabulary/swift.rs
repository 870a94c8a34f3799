//! uniffi has no ordered map, so the config's maps cross to Swift as dictionaries.

// Nothing sees the random order: each map is sorted again on its way in.
#![allow(clippy::disallowed_types)]

use std::collections::HashMap;

use crate::{Mode, Presets, Program, Programs, Tool, Tools};

macro_rules! dictionary {
    ($alias:ident, $value:ty) => {
        uniffi::custom_type!($alias, HashMap<String, $value>, {
            remote,
            lower: |map| map.into_iter().collect(),
            try_lift: |map| Ok(map.into_iter().collect()),
        });
    };
}

dictionary!(Tools, Tool);
dictionary!(Programs, Program);
dictionary!(Presets, Vec<Mode>);
