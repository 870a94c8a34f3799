//! One JSON input a line, through the entry point of the C library.
#![no_main]

#[allow(dead_code)]
mod common;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let session = veyyon_platform::Session::new(&common::config(serde_json::json!({})).unwrap());
    for line in text.lines() {
        let before = session.snapshot();
        if veyyon::apply_json(&session, Some(1000), line).is_err() {
            assert_eq!(session.snapshot(), before);
        }
    }
    common::assert_whole(&session);
});
