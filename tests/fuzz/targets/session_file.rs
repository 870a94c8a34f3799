//! A session file. Checksums are mended, or hardly any mutation would get past them.
#![no_main]

mod common;

use veyyon_platform::Session;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    for line in bytes.split_mut(|byte| *byte == b'\n') {
        if let Some((body, seal)) = line.len().checked_sub(18).map(|at| line.split_at_mut(at))
            && seal.starts_with(br#","crc":""#)
        {
            seal[8..16].copy_from_slice(format!("{:08x}", crc32fast::hash(body)).as_bytes());
        }
    }
    let (folder, config) = (tempfile::tempdir().unwrap(), common::config(serde_json::json!({})).unwrap());
    let path = folder.path().join("session.jsonl");
    std::fs::write(&path, &bytes).unwrap();
    let Ok(session) = Session::open(&path, &config) else {
        return assert_eq!(std::fs::read(&path).unwrap(), bytes);
    };
    for line in ["/goal show", "/goal resume", "/goal pause", "/plan", "/plan-review", "hello"] {
        common::say(&session, line);
    }
    common::assert_whole(&session);
    drop(session);
    Session::open(&path, &config).unwrap();
});
