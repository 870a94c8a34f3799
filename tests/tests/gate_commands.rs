//! What plan mode makes of commands: one a line in `commands/*.txt`, with `\n` for a line break.

use serde_json::json;
use veyyon_platform::{Decision, Session};
use veyyon_tests::commands::{planning, session};

fn expect(gate: &Session, list: &str, is_right: impl Fn(Decision) -> bool) {
    let commands = list.lines().filter(|line| !line.is_empty() && !line.starts_with("# "));
    let wrong: Vec<_> = commands
        .map(|line| (line, gate.check_command(&line.replace("\\n", "\n"))))
        .filter(|(_, verdict)| !is_right(verdict.decision))
        .map(|(line, verdict)| format!("{line}\n    {}: {}", verdict.decision, verdict.reason))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn reads_run_in_plan_mode_and_under_the_read_only_preset() {
    for gate in [planning(json!({})), session(json!({"permissions": {"preset": "read-only"}}))] {
        expect(&gate, include_str!("commands/reads.txt"), |decision| decision == Decision::Allow);
    }
}

#[test]
fn changes_are_denied_in_plan_mode_whatever_is_allowed() {
    let permissions = json!({"preset": "danger-full-access", "allow": ["Bash", "Edit"]});
    let gate = planning(json!({"permissions": permissions, "host_sandbox": true}));
    expect(&gate, include_str!("commands/changes.txt"), |decision| decision == Decision::Deny);
}

#[test]
fn what_is_not_understood_is_never_read_only() {
    let gate = planning(json!({"permissions": {"allow": ["Bash"]}}));
    expect(&gate, include_str!("commands/unknown.txt"), |decision| decision != Decision::Allow);
}

#[test]
fn secrets_ask_unless_access_is_full() {
    let list = include_str!("commands/secrets.txt");
    let allowing = json!({"permissions": {"allow": ["Bash", "Read"]}, "host_sandbox": true});
    expect(&session(allowing), list, |decision| decision == Decision::Ask);
    expect(&session(json!({"permissions": {"preset": "danger-full-access"}})), list, |it| {
        it == Decision::Allow
    });
}

#[test]
fn a_deny_rule_sees_through_wrappers() {
    let permissions = json!({"preset": "danger-full-access", "policy": "ask", "deny": ["Bash(git push *)"]});
    let gate = session(json!({"permissions": permissions}));
    let (seen, hidden) = include_str!("commands/wrapped.txt").split_once("# Hidden").unwrap();
    expect(&gate, seen, |decision| decision == Decision::Deny);
    expect(&gate, hidden, |decision| decision == Decision::Ask);
    expect(&gate, "git log --grep push\necho git push\ngit commit -m 'git push'\n./git push", |it| {
        it == Decision::Allow
    });
}

fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(256 * 1024).spawn(test).unwrap().join().unwrap();
}

#[test]
fn nesting_is_followed_to_the_limit_and_no_further() {
    on_a_small_stack(|| {
        let gate = planning(json!({}));
        let forms = [
            ("( ", " )"),
            ("{ ", "; }"),
            ("echo $(", ")"),
            ("echo \"$(", ")\""),
            ("cat <(", ")"),
            ("if true; then ", "; fi"),
            ("while true; do ", "; done"),
            ("for a in b; do ", "; done"),
            ("command ", ""),
            ("eval ", ""),
        ];
        for (open, close) in forms {
            let decide = |depth: usize, core: &str| {
                gate.check_command(&format!("{}{core}{}", open.repeat(depth), close.repeat(depth))).decision
            };
            // Unoptimised, the parser reaches its own stack limit sooner, and then refuses.
            let limit = if cfg!(debug_assertions) { 8 } else { 32 };
            assert_eq!(
                (decide(limit, "ls"), decide(limit, "rm x")),
                (Decision::Allow, Decision::Deny),
                "{open}"
            );
            for depth in [33, 200, 5000] {
                assert_eq!(decide(depth, "ls"), Decision::Ask, "{open} {depth}");
            }
        }
    });
}

#[test]
fn no_run_of_one_token_overflows_the_stack() {
    on_a_small_stack(|| {
        let gate = planning(json!({}));
        let starts = ["", "echo $((", "[[ ", "echo ", "echo $(ls) && "];
        let tokens = [
            "! ",
            "-",
            "(",
            "1?",
            "1+",
            "a=",
            "${a:-",
            "{a,",
            "time ",
            "coproc ",
            "function f ",
            "elif a; then ",
            "a[",
            "$[",
            "a && ",
            "a | ",
            "f() ",
            "`",
            "@(",
            "<<E ",
        ];
        for (start, token) in starts.into_iter().flat_map(|start| tokens.map(|token| (start, token))) {
            let verdict = gate.check_command(&format!("{start}{}; rm x", token.repeat(900)));
            assert_ne!(verdict.decision, Decision::Allow, "{start}{token}");
        }
    });
}

/// Left to the parser, each of these would take from minutes to years.
#[test]
fn expansions_that_stay_open_are_not_tried_in_every_way() {
    let gate = planning(json!({}));
    for unit in ["${a:-$(", "${a/<(", "${a'}'$(')'", "${a\\}$(\\)", "${a:-$(#)}\n", "${a'}'"] {
        for count in [31, 2000] {
            let command = format!("echo $(echo {}", unit.repeat(count));
            assert_eq!(gate.check_command(&command).decision, Decision::Ask, "{unit}");
        }
    }
    for (start, end) in [("echo ${a/", "}"), ("[[ a == ", " ]]"), ("case a in ", ") ;; esac")] {
        for unit in ["*(", "@([)]", "+(\\)"] {
            let command = format!("{start}{}{end}", unit.repeat(90));
            assert_eq!(gate.check_command(&command).decision, Decision::Ask, "{command}");
        }
    }
    assert_eq!(gate.check_command("[[ $a == +(x|@(y|z)) ]] && ls").decision, Decision::Allow);
    let template = "`${a ? `${b}` : 'c'} ${d(\"e\")} ${f:-$(g)}`\n".repeat(500);
    assert_eq!(gate.check_command(&format!("cat <<'E'\n{template}E")).decision, Decision::Allow);
}

#[test]
fn a_command_on_which_the_parser_panics_is_not_understood() {
    let command = "git=<<o?; (lH\t[`ls > /w/*>&*($(a=(lm=\u{613}` h";
    assert_eq!(planning(json!({})).check_command(command).decision, Decision::Ask);
}

#[test]
fn a_command_past_the_size_limit_is_not_understood() {
    let gate = planning(json!({}));
    let sized = |bytes: usize| gate.check_command(&format!("echo {}", "a".repeat(bytes - 5)));
    assert_eq!(sized(128 * 1024).decision, Decision::Allow);
    let verdict = sized(128 * 1024 + 1);
    assert_eq!(verdict.decision, Decision::Ask);
    assert!(verdict.reason.contains("too long") && verdict.reason.len() < 400, "{}", verdict.reason);
    assert_eq!(gate.check_command(&["git log -3 | head"; 6000].join(" && ")).decision, Decision::Allow);
}

#[test]
fn damaged_commands_get_a_verdict() {
    let lists = [
        include_str!("commands/reads.txt"),
        include_str!("commands/unknown.txt"),
        include_str!("commands/wrapped.txt"),
    ];
    let commands: Vec<Vec<char>> =
        lists.concat().lines().map(|it| it.replace("\\n", "\n").chars().collect()).collect();
    let noise: Vec<char> = "é\u{F0001}\0\r\n\\'\"`$(){}[]<>|&;*?~#=-/ ".chars().collect();
    let gate = session(
        json!({"permissions": {"deny": ["Bash(rm -rf *)", "Read(a/**/b)"], "allow": ["Bash(git *)"]}}),
    );
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..30_000 {
        let mut letters = rng.choice(&commands).unwrap().clone();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..=letters.len());
            letters.splice(at..(at + rng.usize(..3)).min(letters.len()), rng.choice(&noise).copied());
        }
        let command = String::from_iter(letters);
        let verdict = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| gate.check_command(&command)));
        assert!(verdict.is_ok_and(|verdict| verdict.reason.ends_with('.')), "{command:?}");
    }
}
