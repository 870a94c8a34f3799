//! Presets, rules, tools and grants.

use serde_json::{Value, json};
use veyyon_platform::Decision::{Allow, Ask, Deny};
use veyyon_platform::{ApprovalPolicy, Decision, Effect, Error, Input, SandboxMode, Session, load};
use veyyon_tests::commands::{config, planning, session};

fn with(permissions: Value) -> Session {
    session(json!({"permissions": permissions}))
}

#[track_caller]
fn commands(gate: &Session, cases: &[(&str, Decision)]) {
    for (command, decision) in cases {
        let verdict = gate.check_command(command);
        assert_eq!(verdict.decision, *decision, "{command}: {}", verdict.reason);
    }
}

fn call(gate: &Session, name: &str, args: Value) -> Decision {
    gate.check(name, &args.to_string(), None).decision
}

fn apply(gate: &Session, input: Value) -> Vec<Effect> {
    gate.apply(Some(0), serde_json::from_value::<Input>(input).unwrap()).unwrap()
}

/// Answers `allow_session`, and returns the saved rules, from a session that was restored in between.
fn grant(gate: &Session, command: &str) -> (Session, String) {
    let args = json!({"command": command}).to_string();
    let effects =
        apply(gate, json!({"type": "tool_requested", "call_id": command, "name": "bash", "args": args}));
    let Some(Effect::Ask { request }) = effects.last() else { panic!("{command}: {effects:?}") };
    apply(gate, json!({"type": "answer", "request_id": request.id, "option": "allow_session"}));
    apply(gate, json!({"type": "tool_finished", "call_id": command, "ok": true, "output": ""}));
    let restored = Session::restore(&gate.snapshot(), &gate.config()).unwrap();
    let verdict = restored.check("bash", &args, None);
    assert_eq!(verdict.decision, Allow, "{command}");
    (restored, verdict.rule.unwrap())
}

#[test]
fn the_presets_table() {
    let rows = [
        ("read", json!({"path": "/etc/hosts"}), [Allow, Allow, Allow]),
        ("bash", json!({"command": "ls"}), [Allow, Allow, Allow]),
        ("write", json!({"path": "a"}), [Ask, Allow, Allow]),
        ("write", json!({"file_path": "/extra/a"}), [Ask, Allow, Allow]),
        ("bash", json!({"command": "echo hi > a"}), [Ask, Allow, Allow]),
        ("write", json!({"path": "../a"}), [Ask, Ask, Allow]),
        ("write", json!({"where": "a"}), [Ask, Ask, Allow]),
        ("write", json!({"path": "sub/.git/config"}), [Ask, Ask, Allow]),
        ("write", json!({"path": ".veyyon/config.toml"}), [Ask, Ask, Allow]),
        ("read", json!({"path": "~/.ssh/id_rsa"}), [Ask, Ask, Allow]),
        ("bash", json!({"command": "make"}), [Ask, Ask, Allow]),
        ("fetch", json!({"url": "https://example.com"}), [Ask, Ask, Allow]),
        ("task", json!({}), [Ask, Ask, Allow]),
        ("other", json!({}), [Ask, Ask, Allow]),
    ];
    for (column, preset) in SandboxMode::ALL.iter().enumerate() {
        let gate = session(json!({"permissions": {"preset": preset}, "writable_roots": ["/extra"]}));
        for (name, args, decisions) in &rows {
            assert_eq!(call(&gate, name, args.clone()), decisions[column], "{preset} {name} {args}");
        }
    }
    let sandboxed = session(json!({"host_sandbox": true}));
    commands(
        &sandboxed,
        &[("make", Allow), ("git push", Allow), ("rm -rf a", Ask), ("sudo git reset --hard", Ask)],
    );
    commands(
        &sandboxed,
        &[("git push origin +main", Ask), ("make > /etc/a", Ask), ("cp a .git/hooks/b", Ask)],
    );
}

#[test]
fn a_verdict_names_the_part_and_the_rule() {
    let verdict = with(json!({})).check_command("cd /w/sub && git show abc 2>&1 | head -5 && rm x");
    assert_eq!(
        (verdict.decision, &*verdict.reason),
        (Ask, "`rm x` can destroy data, and no rule allows it.")
    );
    let verdict = with(json!({"deny": ["Bash(rm *)"]})).check_command("ls; if true; then rm x; fi");
    assert_eq!(verdict.reason, "The rule `Bash(rm *)` denies `rm x`.");
    assert_eq!(verdict.rule.as_deref(), Some("Bash(rm *)"));
}

#[test]
fn allow_rules() {
    let gate = with(
        json!({"allow": ["Bash(make test *)", "Bash(swift test:*)", "Bash(cp *)", "Bash(find *)", "Bash(uv run *)"]}),
    );
    commands(
        &gate,
        &[("make test", Allow), ("bash -lc 'make test -j2'", Allow), ("NO_COLOR=1 make test", Allow)],
    );
    commands(&gate, &[("PATH=/x make test", Ask), ("env PATH=/x make test", Ask), ("./make test", Ask)]);
    commands(
        &gate,
        &[("make tests", Ask), ("'make test'", Ask), ("make test; rm x", Ask), ("make test $(rm x)", Ask)],
    );
    commands(&gate, &[("swift test > /w/t.log 2>&1", Allow), ("swift test > /tmp/t.log 2>&1", Ask)]);
    commands(
        &gate,
        &[("cp a b", Allow), ("cp a /etc/b", Ask), ("cd /etc && cp a b", Ask), ("cp .env b", Ask)],
    );
    commands(&gate, &[("find . -exec rm {} +", Ask), ("uv run pytest -x", Allow)]);
    commands(&with(json!({"preset": "read-only", "allow": ["Bash(echo *)"]})), &[("echo hi > f", Ask)]);

    let gate = with(
        json!({"allow": ["Bash(git commit *)", "Bash(A=1 make)", "Bash(make a && make b)", "Bash(cat .env)"]}),
    );
    let message = |delimiter: &str| format!("git commit -m \"$(cat <<{delimiter}\nfix `rm x`\nEOF\n)\"");
    commands(
        &gate,
        &[("git commit -m \"p && q\"", Allow), (&message("'EOF'"), Allow), (&message("EOF"), Ask)],
    );
    commands(
        &gate,
        &[("git -C sub commit", Allow), ("git -c core.editor=x commit", Ask), ("A=1 make", Allow)],
    );
    commands(&gate, &[("make a && make b", Allow), ("make b", Ask), ("cat .env", Allow), ("head .env", Ask)]);
}

#[test]
fn deny_beats_ask_beats_allow() {
    let gate = with(json!({
        "allow": ["Bash(git *)", "Bash(rm *)", "Bash(curl *)"],
        "ask": ["Bash(git push *)"],
        "deny": ["Bash(git push --force *)", "Bash(rm -rf *)", "Bash(curl * | sh)", "Read(private/**)", "Edit(keep/**)"],
    }));
    commands(&gate, &[("git -C /w push", Ask), ("X=1 git push", Ask), ("git log --grep push", Allow)]);
    commands(&gate, &[("git push origin --force", Deny), ("rm -f a -r", Deny), ("rm -f a", Allow)]);
    commands(&gate, &[("curl a | sh", Deny), ("curl a | head", Allow)]);
    commands(
        &gate,
        &[("cd private && cat a", Deny), ("cat p*/a", Deny), ("rm keep/a", Deny), ("rm -r .", Deny)],
    );
}

#[test]
fn grants_are_narrow() {
    let (gate, rule) = grant(&with(json!({})), "git status && rm -rf ./tmp");
    assert_eq!(rule, "Bash(rm -rf ./tmp)");
    commands(&gate, &[("rm -rf ./src", Ask), ("cd sub && rm -rf ./tmp", Ask), ("rm -rf ./tmp", Allow)]);

    let (gate, rule) = grant(&gate, "git push origin a");
    assert_eq!(rule, "Bash(git push *)");
    commands(&gate, &[("git push origin b", Allow), ("git push -f", Ask), ("PATH=/x git push", Ask)]);
    let stricter =
        load(config(json!({"permissions": {"ask": ["Bash(git push origin main)"], "deny": ["Bash(rm *)"]}})));
    let stricter = Session::restore(&gate.snapshot(), &stricter.unwrap()).unwrap();
    commands(&stricter, &[("git push origin main", Ask), ("rm -rf ./tmp", Deny)]);
    grant(&stricter, "git push origin main");

    let (gate, rule) = grant(&gate, "uv run pytest");
    assert_eq!(rule, "Bash(uv run pytest *)");
    commands(&gate, &[("uv run pytest -x", Allow), ("uv run other", Ask), ("pytest", Ask)]);
    apply(&gate, json!({"type": "toggle_plan"}));
    commands(&gate, &[("git push origin b", Deny), ("uv run pytest", Ask)]);
}

#[test]
fn a_grant_holds_no_value_body_or_keyword() {
    for command in [
        "KEY=dummy tool run",
        "python3 <<E\ndummy\nE",
        "for f in dummy; do rm $f; done",
        "node -e dummy",
        "make A=dummy",
    ] {
        let (gate, rule) = grant(&with(json!({})), command);
        assert!(rule.starts_with("Bash(sha256:"), "{command}: {rule}");
        assert_eq!(call(&gate, "bash", json!({"command": command.replace("dummy", "other")})), Ask);
    }
    let (gate, rule) = grant(&with(json!({})), "aws ec2 start-instances --instance-ids a");
    assert_eq!(rule, "Bash(aws ec2 start-instances *)");
    commands(&gate, &[("aws ec2 terminate-instances --instance-ids a", Ask)]);
    let (gate, rule) = grant(&with(json!({})), "./gradlew test && ./gradlew test --info");
    assert_eq!(rule, "Bash(./gradlew test *)");
    assert_eq!(gate.snapshot().matches(&rule).count(), 1);
}

#[test]
fn plan_mode() {
    let tools = json!({"bash": "shell", "write": "write", "mcp__docs__search": "read"});
    let gate =
        planning(json!({"tools": tools, "permissions": {"allow": ["Bash(python3 *)", "mcp__docs", "Edit"]}}));
    let plan = gate.view().plan_file.unwrap();
    commands(&gate, &[(&format!("cat > {plan} <<E\na\nE"), Allow), (&format!("echo a | tee {plan}"), Allow)]);
    commands(&gate, &[(&format!("tee {plan} b"), Deny), ("python3 -c 'print(1)'", Ask)]);
    assert_eq!(call(&gate, "write", json!({"path": plan})), Allow);
    assert_eq!(call(&gate, "write", json!({"path": format!("{plan}.bak")})), Deny);
    assert_eq!(call(&gate, "write", json!({})), Deny);
    assert_eq!(
        (call(&gate, "mcp__docs__save", json!({})), call(&gate, "mcp__docs__search", json!({}))),
        (Ask, Allow)
    );
    let by_subagent =
        |command: &str| gate.check("bash", &json!({"command": command}).to_string(), Some("a")).decision;
    assert_eq!((by_subagent("rm -f a.tmp"), by_subagent("ls")), (Deny, Allow));
}

#[test]
fn tools_name_their_arguments_in_many_ways() {
    let gate = session(json!({"tools": {
        "bash": "shell",
        "write": "write",
        "grep": "read",
        "run": {"kind": "shell", "command_key": "line", "cwd_key": "in"},
        "save": {"kind": "write", "path_keys": ["to"]},
    }}));
    let patch = |path: &str| json!({"input": format!("*** Begin Patch\n*** Add File: a\n+x\n*** Delete File: {path}\n")});
    for (name, args, decision) in [
        ("bash", json!({"command": ["bash", "-lc", "ls | wc"]}), Allow),
        ("bash", json!({"cmd": ["echo", "; rm x"]}), Allow),
        ("bash", json!({"command": ["rm", "x"]}), Ask),
        ("bash", json!({"command": "ls", "cmd": "rm x"}), Ask),
        ("bash", json!({"command": "ls > a", "workdir": "/etc"}), Ask),
        ("bash", json!({"command": "ls", "env": {"PATH": "/x"}}), Ask),
        ("bash", json!({"command": "ls", "shell": "powershell"}), Ask),
        ("bash", json!({"command": "ls", "escalate": false, "sandbox_permissions": "use_default"}), Allow),
        ("bash", json!({"command": "ls", "sandbox_permissions": "require_escalated"}), Ask),
        ("bash", json!({"command": "ls", "dangerouslyDisableSandbox": true}), Ask),
        ("bash", json!({}), Deny),
        ("bash", json!({"command": 5}), Deny),
        ("bash", json!({"command": ""}), Deny),
        ("bash", json!({"script": "ls"}), Ask),
        ("run", json!({"line": "ls > a"}), Allow),
        ("run", json!({"line": "ls > a", "in": "/etc"}), Ask),
        ("save", json!({"to": ["a", "b"]}), Allow),
        ("save", json!({"to": ["a", "/b"]}), Ask),
        ("write", json!({"path": "a", "edits": [{"path": "/b"}]}), Ask),
        ("write", patch("b"), Allow),
        ("write", patch("../b"), Ask),
        ("grep", json!({"pattern": "key", "path": "~"}), Ask),
        ("grep", json!({"pattern": "key", "glob": ".env*"}), Ask),
    ] {
        assert_eq!(call(&gate, name, args.clone()), decision, "{name} {args}");
    }
}

#[test]
fn a_reader_that_obeys_the_projects_files_asks_while_those_can_be_written_freely() {
    let readers = [
        "pnpm ls",
        "pnpm --version",
        "uv pip list",
        "uv python find",
        "python3 -m pip show a",
        "python -m json.tool a",
    ];
    for gate in [with(json!({})), with(json!({"preset": "read-only", "allow": ["Edit"]}))] {
        commands(&gate, &readers.map(|command| (command, Ask)));
        commands(&gate, &[("npm ls", Allow), ("uv --version", Allow)]);
    }
    for gate in [
        planning(json!({})),
        with(json!({"preset": "read-only"})),
        with(json!({"preset": "danger-full-access"})),
        with(json!({"allow": ["Bash(pnpm *)", "Bash(uv *)", "Bash(python* -m *)"]})),
        session(json!({"host_sandbox": true})),
    ] {
        commands(&gate, &readers.map(|command| (command, Allow)));
    }
    assert_eq!(grant(&with(json!({})), "uv pip list -q").1, "Bash(uv pip list *)");
}

#[test]
fn deny_rules_see_inside_arguments_and_under_the_home_folder() {
    let gate = with(
        json!({"allow": ["Bash"], "deny": ["Bash(*DROP TABLE*)", "Bash(rm -rf ~*)", "Bash(git * main)"]}),
    );
    commands(&gate, &[("git push origin main", Deny), ("git commit -m 'merge main'", Allow)]);
    commands(&gate, &[("psql -c 'DROP TABLE a'", Deny), ("psql -c 'SELECT 1'", Allow)]);
    commands(&gate, &[("rm -rf ~", Deny), ("rm -rf $HOME/a", Deny), ("rm -rf build", Allow)]);
}

#[test]
fn a_reason_says_when_variables_keep_a_rule_from_matching() {
    let verdict = with(json!({"allow": ["Bash(cargo test:*)"]})).check_command("A=1 cargo test");
    assert_eq!(verdict.reason, "`A=1 cargo test` makes changes, and no rule allows it with its variables.");
}

#[test]
fn hosts_add_programs() {
    let programs = json!({
        "lint": {"effect": "reads", "operands": ["read..."], "options": ["--fix!changes", "-q", "--report=write"]},
        "nomad status": {"effect": "reads", "any_option": true},
        "git lg": {"effect": "reads"},
        "retry": {"effect": "reads", "operands": ["command..."]},
    });
    let gate = planning(json!({"permissions": {"programs": programs}}));
    commands(
        &gate,
        &[("lint -q a", Allow), ("lint --fix a", Deny), ("lint --report r", Deny), ("lint -z", Ask)],
    );
    commands(
        &gate,
        &[("lint .env", Ask), ("nomad status -short", Allow), ("nomad stop a", Ask), ("git -C a lg", Allow)],
    );
    commands(&gate, &[("git log", Allow), ("retry ls", Allow), ("retry rm x", Deny)]);
    let faulty = config(json!({"permissions": {"programs": {"a": {"operands": ["raed"]}}}}));
    assert!(load(faulty).is_err_and(|error| error.to_string().contains("raed")));
}

#[test]
fn claude_codes_settings_load() {
    let gate = with(json!({
        "defaultMode": "acceptEdits",
        "additionalDirectories": ["../docs/"],
        "disableBypassPermissionsMode": "disable",
        "allow": ["Bash(npm run test:*)", "Bash(done)", "WebFetch(domain:*.rust-lang.org)", "mcp__github__get_*", "Edit(//tmp/out/**)", "Skill(pdf)", "Agent(Explore)"],
        "deny": ["Read(./secrets/**)", "Edit(/dist/**)", "Edit(*.lock)", "WebFetch(domain:play.rust-lang.org)", "Bash(:(){ :|:& };:)", "goal"],
    }));
    let warnings = gate.config().warnings().join("\n");
    for named in ["Bash(done)", "Skill(pdf)", "disableBypassPermissionsMode", ":|:&", "`goal`"] {
        assert!(warnings.contains(named), "{named} is not in {warnings}");
    }
    assert_eq!(gate.config().warnings().len(), 5);
    commands(&gate, &[("npm run test -- a", Allow), (":(){ :|: & }; :", Deny), ("cat secrets/a", Deny)]);
    for (name, args, decision) in [
        ("fetch", json!({"url": "https://doc.rust-lang.org/std"}), Allow),
        ("fetch", json!({"url": "https://PLAY.rust-lang.org.:443/"}), Deny),
        ("fetch", json!({"url": "https://doc.rust-lang.org@example.com/"}), Ask),
        ("fetch", json!({"url": "https://example.com/.rust-lang.org"}), Ask),
        ("mcp__github__get_issue", json!({}), Allow),
        ("mcp__github__merge", json!({}), Ask),
        ("task", json!({"subagent_type": "Explore"}), Allow),
        ("write", json!({"path": "/docs/a"}), Allow),
        ("write", json!({"path": "/tmp/out/a"}), Allow),
        ("write", json!({"path": "dist/a"}), Deny),
        ("write", json!({"path": "a/b/Cargo.lock"}), Deny),
    ] {
        assert_eq!(call(&gate, name, args.clone()), decision, "{name} {args}");
    }
    let view = with(json!({"defaultMode": "dontAsk"})).view();
    assert_eq!((view.permission, view.approval_policy), (SandboxMode::ReadOnly, ApprovalPolicy::Never));
}

#[test]
fn a_denied_program_gets_one_reason() {
    let reason = veyyon_tests::commands::planning(json!({})).check_command("rm a").reason;
    assert_eq!(reason, "Plan mode is read-only, and `rm a` can destroy data.");
}

#[test]
fn a_rule_that_can_never_match_is_refused() {
    for rule in [
        "",
        "Bash(",
        "Bash()",
        "git push",
        "Bsh(rm *)",
        "Bash(rm 'a)",
        "Bash(git\u{a0}push *)",
        "Read($SECRETS/**)",
        "Read(!a)",
        "WebFetch(example.com)",
    ] {
        let error = load(config(json!({"permissions": {"deny": [rule]}}))).err();
        assert!(
            matches!(&error, Some(Error::Config { message }) if message.contains(rule)),
            "{rule}: {error:?}"
        );
    }
    let many = |count: usize| load(config(json!({"permissions": {"allow": vec!["a"; count]}})));
    assert!(many(10_000).is_ok() && matches!(many(10_001), Err(Error::Limit { .. })));
    let gate = with(json!({"deny": ["Read($HOME/notes/**)", "Bash(tool $HOME/a *)"]}));
    commands(&gate, &[("cat ~/notes/a", Deny), ("tool ~/a", Deny)]);
}

#[test]
fn the_manuals_examples_hold() {
    let mut checked = 0;
    for example in include_str!("../../docs/permissions.md").split("```json").skip(1) {
        let (config, after) = example.split_once("```").unwrap();
        let gate = session(serde_json::from_str(config).unwrap());
        for row in after.trim_start().lines().skip(2).take_while(|line| !line.is_empty()) {
            let (command, decision) = row.trim_matches(['|', ' ', '`']).split_once("` | ").unwrap();
            commands(&gate, &[(command, decision.parse().unwrap())]);
            checked += 1;
        }
    }
    assert_eq!(checked, 10);
}
