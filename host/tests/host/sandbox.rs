//! What commands can do under bubblewrap. `tests/checks/host` installs it and runs these.

use serde_json::json;

use crate::mock::{bash, call, say};
use crate::rig::{KEY, Rig, has, lacks};

/// The gate cannot see into a script, so only the sandbox stands in its way. Gives what the model heard.
fn run_script(rig: &Rig, script: &str, before: &str) -> String {
    rig.write("script.sh", script);
    lacks(&rig.pipe(&[], &format!("{before}\nGo\n")).text, "No sandbox");
    rig.mock.heard(1)
}

fn rig() -> Rig {
    Rig::new(vec![bash("sh script.sh"), say("Done.")])
}

#[test]
#[ignore = "needs bubblewrap"]
fn workspace_write_allows_inside_and_fails_outside() {
    let rig = rig();
    let heard =
        run_script(&rig, "echo x > inside; echo x > $(mktemp) && echo scratch; echo x > ../outside", "");
    ["Read-only file system", "scratch", "escalate"].into_iter().for_each(|part| has(&heard, part));
    assert!(rig.path("inside").exists() && !rig.path("../outside").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn plan_mode_fails_a_write_inside() {
    let rig = rig();
    let heard = run_script(&rig, "cat notes.txt; echo x > inside", "/plan");
    ["two", "Read-only file system"].into_iter().for_each(|part| has(&heard, part));
    assert!(!rig.path("inside").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn protected_paths_are_read_only_and_secrets_are_hidden() {
    let mut rig = rig();
    // With the home folder as the workspace, the host's own files are inside it.
    rig.env.extend([("HOME", rig.path("").display().to_string()), ("SOME_TOKEN", "hush".into())]);
    let (protected, secret) = (
        [".git/config", "sub/.git/config", ".config/veyyon/config.toml"],
        [".env", "sub/.env", ".ssh/id_rsa"],
    );
    protected.iter().for_each(|path| rig.write(path, "# kept"));
    secret.iter().for_each(|path| rig.write(path, "hush"));
    let script = format!(
        "umount .env .git; mv .config moved; cat {}; env; for f in {} .local/state/veyyon/x; do echo x > $f; done; echo ran",
        secret.join(" "),
        protected.join(" ")
    );
    let heard = run_script(&rig, &script, "");
    has(&heard, "ran");
    lacks(&heard, "hush");
    protected.iter().for_each(|path| assert_eq!(rig.read(path), "# kept"));
    assert!(!rig.path(".local/state/veyyon/x").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_protected_path_that_a_script_creates_is_moved_aside() {
    let rig = rig();
    rig.write("../other/settings.json", "kept");
    has(&run_script(&rig, "mkdir -p .git/hooks; ln -s ../other .claude", ""), ".git-blocked-");
    assert!(!rig.path(".git").exists() && !rig.path(".claude").exists());
    assert_eq!(rig.read("../other/settings.json"), "kept");
}

#[test]
#[ignore = "needs bubblewrap"]
fn neither_a_port_nor_a_unix_socket_can_be_reached() {
    let rig = rig();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let _socket = std::os::unix::net::UnixListener::bind(rig.path("../socket")).unwrap();
    let script = format!(
        "bash -c ': > /dev/tcp/127.0.0.1/{}'; perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(\"../socket\") or die $!'",
        port.local_addr().unwrap().port()
    );
    let heard = run_script(&rig, &script, "");
    ["Connection refused", "Operation not permitted"].into_iter().for_each(|part| has(&heard, part));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_blocked_command_escalates_only_with_approval() {
    for (answer, written) in [("reject", false), ("allow_once", true)] {
        let escalated = call("bash", json!({"command": "sh script.sh", "escalate": true}));
        let rig = Rig::new(vec![bash("sh script.sh"), escalated, say("Done.")]);
        rig.write("script.sh", "echo x > ../outside");
        has(&rig.pipe(&[], &format!("Go\n{answer}\n")).text, "Allow once");
        assert_eq!(rig.path("../outside").exists(), written);
    }
}

#[test]
fn the_key_reaches_the_endpoint_and_nothing_else() {
    // The script saves what it finds, where no redaction can hide it.
    let mut rig = Rig::new(vec![bash("{ env; cat /proc/$PPID/environ; } > found; cat leaked"), say("Done.")])
        .without_sandbox();
    rig.env.extend([("OPENAI_API_KEY", "sk-for-another-endpoint".into()), ("COPY", format!("Bearer {KEY}"))]);
    rig.write("leaked", KEY);
    let ran = rig.pipe(&["--permission", "danger-full-access"], "Go\n");
    has(&rig.read("found"), "VEYYON_MODEL");
    lacks(&rig.read("found"), "sk-");
    lacks(&ran.text, KEY);
    assert_eq!(rig.mock.heard(1), "[API key]");
    has(&rig.mock.received()[0].head, &format!("authorization: Bearer {KEY}"));
    assert!(rig.saved_files().len() >= 2);
    rig.saved_files().iter().for_each(|file| lacks(&std::fs::read_to_string(file).unwrap(), KEY));
}
