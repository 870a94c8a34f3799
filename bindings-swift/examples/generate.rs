//! Writes the Swift sources, C headers and module map for a built library. `bindings-swift/build` runs it.

use std::error::Error;

use uniffi_bindgen::bindings::{SwiftBindingsOptions, generate_swift_bindings};

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    Ok(generate_swift_bindings(SwiftBindingsOptions {
        source: args.next().ok_or("name the library")?.into(),
        out_dir: args.next().ok_or("name the output folder")?.into(),
        config: Some(concat!(env!("CARGO_MANIFEST_DIR"), "/uniffi-global.toml").into()),
        generate_swift_sources: true,
        generate_headers: true,
        generate_modulemap: true,
        module_name: Some("VeyyonFFI".into()),
        modulemap_filename: Some("module.modulemap".into()),
        ..Default::default()
    })?)
}
