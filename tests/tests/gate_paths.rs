//! Paths: links, letter case and Windows.

use serde_json::json;
use veyyon_platform::Decision::{Allow, Ask, Deny};
use veyyon_platform::{Decision, Session, load};
use veyyon_tests::commands::{config, session};

#[track_caller]
fn expect(gate: &Session, tool: &str, cases: &[(&str, Decision)]) {
    for (text, decision) in cases {
        let key = if tool == "bash" { "command" } else { "path" };
        let verdict = gate.check(tool, &json!({key: text}).to_string(), None);
        assert_eq!(verdict.decision, *decision, "{text}: {}", verdict.reason);
    }
}

#[test]
fn letter_case() {
    let config = json!({"workspace": "/Users/u/Proj", "case_insensitive": true, "permissions": {"deny": ["Bash(rm *)"]}});
    let gate = session(config);
    expect(&gate, "write", &[("/Users/u/proj/a", Allow), (".GIT/config", Ask)]);
    expect(&gate, "read", &[(".ENV", Ask)]);
    expect(&gate, "bash", &[("RM a", Deny)]);
    expect(&session(json!({})), "write", &[("/W/a", Ask), ("/w2/a", Ask)]);
}

#[test]
fn accents_are_the_same_composed_or_apart() {
    let permissions = json!({"deny": ["Read(privé/**)", "Read(cle\u{301}s)"], "allow": ["Edit(*.md)"], "preset": "read-only"});
    let gate =
        session(json!({"workspace": "/Users/josé", "case_insensitive": true, "permissions": permissions}));
    expect(
        &gate,
        "read",
        &[("prive\u{301}/a", Deny), ("PRIVÉ/a", Deny), ("sub/clés", Deny), ("prive/a", Allow)],
    );
    expect(&gate, "bash", &[("cat /users/jose\u{301}/privé/a", Deny)]);
    expect(&gate, "write", &[("a.md", Allow), ("/Users/jose\u{301}/a.md", Allow), ("/Users/jose/a.md", Ask)]);
}

#[test]
fn a_read_meets_the_rules_wherever_its_path_is() {
    let gate = session(json!({"permissions": {"deny": ["Read(private/**)"]}}));
    for (args, decision) in [
        (json!({"request": {"path": "private/a"}}), Deny),
        (json!({"path": "a", "also": {"path": "private/a"}}), Deny),
        (json!({"document": "private/a"}), Deny),
        (json!({"names": [{"uri": "file:///w/.env"}]}), Ask),
        (json!({"document": "a", "lines": 3}), Allow),
        (json!({"query": ".env"}), Allow),
        (json!({"path": "a", "heading": ".env"}), Allow),
    ] {
        assert_eq!(gate.check("read", &args.to_string(), None).decision, decision, "{args}");
    }
}

#[test]
fn a_path_in_an_unknown_folder_is_not_shown_at_the_root() {
    let reason = session(json!({})).check_command("cd $somewhere && echo > a").reason;
    assert!(reason.starts_with("Writing `a` needs approval"), "{reason}");
}

#[test]
fn windows() {
    let gate = session(
        json!({"workspace": r"C:\w", "home": r"C:\Users\u", "permissions": {"deny": [r"Edit(keep\**)"]}}),
    );
    expect(
        &gate,
        "write",
        &[("c:/w/src", Allow), (r"C:\w\src", Allow), (r"\\?\C:\w\a", Allow), (r"\w\a", Allow)],
    );
    expect(
        &gate,
        "write",
        &[(r"C:\w2", Ask), (r"D:\w\a", Ask), (r"..\a", Ask), (r"\\host\w\a", Ask), (r"KEEP\a", Deny)],
    );
    expect(&gate, "read", &[(".env.", Ask), (".env::$DATA", Ask), (r"~\.ssh\config", Ask)]);
}

#[test]
fn only_a_rule_that_spells_out_a_guarded_path_opens_it() {
    let gate = session(
        json!({"permissions": {"allow": ["Read", "Edit(**)", "Edit(*.md)", "Read(~/.aws/**)", "Edit(.git/info/*)"]}}),
    );
    expect(&gate, "read", &[(".env", Ask), ("~/.aws/config", Allow)]);
    expect(&gate, "write", &[(".git/config", Ask), (".git/info/exclude", Allow), ("/etc/a.md", Ask)]);
}

#[test]
fn files_that_make_a_read_only_command_run_code_are_protected() {
    let obeyed = [
        "folder/HEAD",
        "fixtures/a.git/config",
        ".hg/hgrc",
        "sub/.cargo/config.toml",
        "rust-toolchain.toml",
        ".venv/lib/python3.12/site-packages/a.pth",
    ];
    let gate = session(json!({}));
    expect(&gate, "write", &obeyed.map(|path| (path, Ask)));
    expect(&gate, "write", &[("HEAD/a", Allow), ("head", Allow), ("config", Allow), ("Cargo.toml", Allow)]);
    expect(&gate, "bash", &[("cd folder && echo ref > HEAD", Ask), ("cat .cargo/config.toml", Allow)]);
    expect(
        &session(json!({"permissions": {"allow": ["Edit(folder/HEAD)"]}})),
        "write",
        &[("folder/HEAD", Allow)],
    );
    let folding = session(json!({"case_insensitive": true}));
    expect(&folding, "write", &[("folder/Head", Ask), ("src/Head/index.tsx", Allow)]);
    expect(&session(json!({"host_sandbox": true})), "write", &obeyed.map(|path| (path, Allow)));
}

#[test]
fn the_folders_that_the_workspace_is_in_do_not_count() {
    let gate =
        session(json!({"workspace": "/home/u/.veyyon/build/a", "permissions": {"deny": ["Edit(build)"]}}));
    expect(&gate, "write", &[("a", Allow), ("sub/build/a", Deny)]);
}

#[test]
fn a_sandbox_is_told_what_to_guard() {
    let permissions =
        json!({"deny": ["Read(private/**)"], "secret_paths": ["~/keys"], "protected_paths": ["agent.toml"]});
    let loaded = load(config(json!({"permissions": permissions}))).unwrap().protecting("/w/s.jsonl");
    let paths = loaded.sandbox_paths();
    assert_eq!(paths.writable, ["/w"]);
    for secret in ["/w/private", "/home/u/keys", "/home/u/.ssh"] {
        assert!(
            paths.secret.contains(&secret.into()) && loaded.is_secret(&format!("{secret}/a")),
            "{secret}"
        );
    }
    for protected in ["/w/.git", "/w/agent.toml", "/w/s.jsonl"] {
        assert!(paths.protected.contains(&protected.into()) && loaded.is_protected(protected), "{protected}");
    }
    assert!(!loaded.is_secret("/w/a") && !loaded.is_protected("/w/a"));
}

#[test]
fn a_relative_workspace_starts_at_the_current_directory() {
    let loaded = load(config(json!({"workspace": "src", "resolve_links": true}))).unwrap();
    assert_eq!(loaded.config().workspace.as_deref(), std::env::current_dir().unwrap().join("src").to_str());
    assert_eq!(loaded.config().case_insensitive, Some(std::path::Path::new("SRC").exists()));
}

#[cfg(unix)]
mod on_disk {
    use std::fs;
    use std::os::unix::fs::symlink;

    use veyyon_tests::commands::planning;

    use super::*;

    /// The workspace `w` is itself a link to `real`.
    fn folder() -> (tempfile::TempDir, serde_json::Value) {
        let root = tempfile::tempdir().unwrap();
        for folder in ["real/keep/deep", "real/odd", "real/.veyyon/plans", "outside/deep"] {
            fs::create_dir_all(root.path().join(folder)).unwrap();
        }
        for file in ["real/a.txt", "real/odd/-oout", "real/odd/server.pem"] {
            fs::write(root.path().join(file), "").unwrap();
        }
        let links = [
            ("w", "real"),
            ("real/ln", "keep"),
            ("real/out", "../outside/deep"),
            ("real/dangling", "/nowhere/a"),
        ];
        for (link, target) in links.into_iter().chain([("real/notes", ".env"), ("real/loop", "loop")]) {
            symlink(target, root.path().join(link)).unwrap();
        }
        let permissions = json!({"deny": ["Edit(keep/**)"]});
        let config =
            json!({"workspace": root.path().join("w"), "resolve_links": true, "permissions": permissions});
        (root, config)
    }

    #[test]
    fn links_are_followed() {
        let (_root, config) = folder();
        let gate = session(config);
        expect(
            &gate,
            "write",
            &[("a/../keep/f", Deny), ("ln/new", Deny), ("keeper/f", Allow), ("../real/a", Allow)],
        );
        expect(&gate, "write", &[("out/a", Ask), ("out/../a", Ask), ("dangling", Ask), ("loop", Ask)]);
        expect(
            &gate,
            "write",
            &[("absent/b/../../ln/new", Deny), ("absent/ln/new", Allow), ("a.txt/../ln/a", Deny)],
        );
        expect(&gate, "read", &[("notes", Ask), ("a.txt", Allow)]);
        expect(&gate, "bash", &[("cd ln && echo > a", Deny), ("cd out; echo > a", Ask), ("cat no*", Ask)]);
    }

    #[test]
    fn the_config_of_a_bare_repository_is_protected() {
        let (root, config) = folder();
        fs::write(root.path().join("real/odd/HEAD"), "").unwrap();
        expect(&session(config), "write", &[("odd/config", Ask), ("odd/notes", Allow), ("config", Allow)]);
    }

    #[test]
    fn wildcards_are_looked_up() {
        let (_root, config) = folder();
        let gate = planning(config);
        expect(&gate, "bash", &[("sort *.txt", Allow), ("cd odd && sort *t", Ask), ("cat odd/*", Ask)]);
    }

    #[test]
    fn a_link_in_the_plan_files_place_is_not_the_plan() {
        let (root, config) = folder();
        let gate = planning(config);
        let plan = gate.view().plan_file.unwrap();
        expect(&gate, "write", &[(&plan, Allow)]);
        symlink(root.path().join("real/a.txt"), &plan).unwrap();
        expect(&gate, "write", &[(&plan, Deny), ("a.txt", Deny)]);
        fs::remove_dir_all(root.path().join("real/.veyyon/plans")).unwrap();
        symlink("../odd", root.path().join("real/.veyyon/plans")).unwrap();
        expect(&gate, "write", &[(&plan, Deny)]);
    }
}
