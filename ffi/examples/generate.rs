//! Writes the C header and the JSON Schema into the given folder. `ffi/generate` runs it.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use veyyon_core::*;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(env::args_os().nth(1).ok_or("name the output folder")?);
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("veyyon.h"), header()?)?;
    fs::write(folder.join("veyyon.schema.json"), format!("{:#}\n", schema()))?;
    Ok(())
}

fn header() -> Result<String, Box<dyn Error>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml"))?;
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(root.join("src/lib.rs"))
        .generate()?
        .write(&mut header);
    let header = String::from_utf8(header)?;
    // cbindgen's own trailer would stand outside the include guard.
    let (body, guard_end) = header.split_at(header.rfind("\n#endif").ok_or("the header has no guard")?);
    Ok(format!("{body}{}{}", include_str!("../src/helpers.h"), guard_end.trim_start()))
}

fn schema() -> Value {
    let mut types = SchemaSettings::draft2020_12().into_generator();
    let roots = [
        types.subschema_for::<Config>(),
        types.subschema_for::<Input>(),
        types.subschema_for::<Effect>(),
        types.subschema_for::<SessionView>(),
        types.subschema_for::<Verdict>(),
        types.subschema_for::<ToolSchema>(),
        types.subschema_for::<CommandInfo>(),
        types.subschema_for::<ContextSlots>(),
        types.subschema_for::<ContextPlan>(),
        types.subschema_for::<UsageFormat>(),
    ];

    let mut schema = json!({
        "$schema": types.settings().meta_schema,
        "title": "Veyyon",
        "description": "What crosses libveyyon's boundary. Refer to one type as `#/$defs/Input`.",
        "anyOf": roots,
        "$defs": types.take_definitions(true),
    });
    add_aliases::<Config>(&mut schema);
    add_aliases::<GoalConfig>(&mut schema);
    add_aliases::<PermissionsConfig>(&mut schema);
    add_aliases::<PlanConfig>(&mut schema);
    // The order must not depend on which features of serde_json the build turns on.
    schema.sort_all_objects();
    schema
}

/// schemars leaves out a key's other spellings. serde lists them when it meets an unknown key, and shows
/// whose each is by calling the pair a duplicate.
fn add_aliases<Section: Default + DeserializeOwned + JsonSchema + Serialize>(schema: &mut Value) {
    let complaint = |object| serde_json::from_value::<Section>(object).err().map(|error| error.to_string());
    let listing = complaint(json!({ "?": 0 })).expect("a section refuses unknown keys");
    let Value::Object(defaults) = json!(Section::default()) else { unreachable!("a section is a struct") };
    let section = Section::schema_name();
    for alias in listing.split('`').skip(3).step_by(2).filter(|name| !defaults.contains_key(*name)) {
        let is_same = |(key, value): &(&String, &Value)| {
            complaint(json!({ *key: value, alias: value })).is_some_and(|text| text.starts_with("duplicate"))
        };
        let (key, _) = defaults.iter().find(is_same).expect("an alias belongs to a key");
        schema["$defs"][&*section]["properties"][alias] =
            json!({ "$ref": format!("#/$defs/{section}/properties/{key}") });
    }
}
