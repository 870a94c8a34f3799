//! Lines that a user types, separated by NUL.
#![no_main]

mod common;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let session = veyyon_platform::Session::new(&common::config(serde_json::json!({})).unwrap());
    for line in text.split('\0') {
        common::say(&session, line);
        veyyon_platform::nearest_command(line);
    }
    common::assert_whole(&session);
});
