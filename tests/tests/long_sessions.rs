//! Prompts, limits and sizes that scenarios cannot state.

use serde_json::{Value, json};
use veyyon_platform::{Effect, Error, Input, Session, Usage, UsageFormat, nearest_command};
use veyyon_tests::workload::{TOKENS_PER_TURN, config, run_turns, say};

fn call(session: &Session, call_id: &str, name: &str, args: Value) -> Vec<Effect> {
    let input = Input::ToolRequested {
        call_id: call_id.into(),
        name: name.into(),
        args: args.to_string(),
        agent: None,
    };
    session.apply(None, input).unwrap()
}

#[test]
fn after_100_000_turns_the_model_still_has_its_objective_constraints_and_plan() {
    let session = Session::new(&config());
    say(&session, "/plan");
    call(&session, "c", "resolve", json!({"plan": "# Add a cache\n1. Measure first"}));
    let request_id = session.view().requests[0].id.clone();
    session.apply(None, Input::Answer { request_id, option: "approve_as_goal".into(), text: None }).unwrap();
    say(&session, "/goal add-constraint Keep the API");
    let context = session.context();
    assert!(
        ["Add a cache", "Keep the API", "Measure first"].iter().all(|part| context.contains(part)),
        "{context}"
    );

    assert!(run_turns(&session, 100_000).contains("Add a cache"));
    assert_eq!(session.context(), context);
    assert_eq!(session.view().goal.unwrap().tokens_used, 100_000 * TOKENS_PER_TURN);
    assert!(session.snapshot().len() < 64 << 10, "{}", session.snapshot().len());
}

#[test]
fn full_ledgers_of_long_entries_stay_under_64_kib() {
    let session = Session::new(&config());
    say(&session, "/permission danger-full-access");
    say(&session, "/goal set Ship it");
    run_turns(&session, 100);
    for n in 0..300 {
        let long = format!("{n}{}", "x".repeat(396));
        for (tool, args) in [
            ("read", json!({"path": long})),
            ("write", json!({"path": long})),
            ("bash", json!({"command": long})),
        ] {
            call(&session, tool, tool, args);
            session
                .apply(None, Input::ToolFinished { call_id: tool.into(), ok: true, output: long.clone() })
                .unwrap();
        }
        for kind in ["decision", "constraint", "blocker", "criterion", "plan", "handle"] {
            call(&session, kind, "goal", json!({"op": "note", "note_kind": kind, "note": long}));
        }
    }
    assert!(session.snapshot().len() < 64 << 10, "{}", session.snapshot().len());
}

#[test]
fn a_continuation_is_short_and_asks_for_verification() {
    let session = Session::new(&config());
    say(&session, "/goal budget 1.5M");
    let effects = say(&session, &format!("/goal set {}", "x".repeat(100)));
    let Some(Effect::StartTurn { prompt, .. }) = effects.last() else { panic!("{effects:?}") };
    assert!(
        prompt.chars().count() <= 1000
            && prompt.contains("Before you call `goal` with op \"complete\", verify")
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    let session = Session::new(&config());
    let huge = "x".repeat((16 << 20) + 1);
    let too_long =
        Input::ToolRequested { call_id: "c".into(), name: "read".into(), args: huge.clone(), agent: None };
    for input in
        [too_long, Input::UserInput { text: huge.clone() }, Input::UserMessage { text: huge.clone() }]
    {
        assert!(matches!(session.apply(None, input), Err(Error::Limit { .. })));
    }
    call(&session, "c", "read", json!({"path": "a"}));
    assert_eq!(
        session.apply(None, Input::ToolFinished { call_id: "c".into(), ok: true, output: huge }),
        Ok(vec![])
    );

    say(&session, "/plan");
    let is_error = |effects: Vec<Effect>| matches!(effects[..], [Effect::ToolResult { is_error: true, .. }]);
    assert!(is_error(call(&session, "p", "resolve", json!({"plan": "x".repeat((1 << 20) + 1)}))));
    let refused: Vec<u32> =
        (1..=257).filter(|n| is_error(call(&session, &n.to_string(), "other", json!({})))).collect();
    assert_eq!(refused, [257]);

    for _ in 0..256 {
        say(&session, "hello");
    }
    assert!(matches!(
        session.apply(None, Input::UserInput { text: "one more".into() }),
        Err(Error::Limit { .. })
    ));
    assert!(!say(&session, "/goal show").is_empty(), "commands still get through");
}

#[test]
fn tool_schemas_follow_the_rules_of_strict_providers() {
    for tool_name in ["resolve", "exit_plan_mode"] {
        let mut settings = config().config().clone();
        settings.plan.tool = tool_name.parse().unwrap();
        let session = Session::new(&veyyon_platform::load(settings).unwrap());
        say(&session, "/plan");
        assert_eq!(session.tools().len(), 3);
        for tool in session.tools() {
            let schema: Value = serde_json::from_str(&tool.parameters).unwrap();
            let mut required: Vec<String> = serde_json::from_value(schema["required"].clone()).unwrap();
            required.sort();
            let mut properties: Vec<_> = schema["properties"].as_object().unwrap().iter().collect();
            properties.sort_by_key(|(name, _)| *name);
            assert!(
                properties.iter().map(|(name, _)| *name).eq(&required),
                "{}: every property is required",
                tool.name
            );
            assert_eq!((&schema["type"], &schema["additionalProperties"]), (&json!("object"), &json!(false)));
            assert!(properties.iter().all(|(_, it)| it["enum"].is_null() || it["type"] == "string"));
        }
    }
}

#[test]
fn every_usage_format_gives_the_same_figures() {
    let reports = [
        (
            "openai-chat",
            json!({"prompt_tokens": 20000, "completion_tokens": 500, "prompt_tokens_details": {"cached_tokens": 19000}}),
        ),
        (
            "openai-responses",
            json!({"usage": {"input_tokens": 20000, "output_tokens": 500, "input_tokens_details": {"cached_tokens": 19000}}}),
        ),
        (
            "anthropic",
            json!({"input_tokens": 1000, "output_tokens": 500, "cache_read_input_tokens": 19000, "cache_creation_input_tokens": null}),
        ),
        (
            "anthropic",
            json!({"input_tokens": 400, "output_tokens": 100, "cache_read_input_tokens": 19000, "iterations": [
            {"type": "compaction", "input_tokens": 600, "output_tokens": 400}, {"type": "message", "input_tokens": 400, "output_tokens": 100}]}),
        ),
        (
            "gemini",
            json!({"promptTokenCount": 19900, "toolUsePromptTokenCount": 100, "cachedContentTokenCount": 19000,
            "candidatesTokenCount": 200, "thoughtsTokenCount": 300}),
        ),
        (
            "gemini",
            json!({"prompt_token_count": 20000, "cached_content_token_count": 19000, "candidates_token_count": 500}),
        ),
        ("bedrock", json!({"inputTokens": 1000, "outputTokens": 500, "cacheReadInputTokens": 19000})),
        (
            "langchain",
            json!({"input_tokens": 20000, "output_tokens": 500, "input_token_details": {"cache_read": 19000}}),
        ),
        ("pydantic-ai", json!({"input_tokens": 20000, "output_tokens": 500, "cache_read_tokens": 19000})),
    ];
    for (format, report) in reports {
        let usage = Usage::parse(format.parse().unwrap(), &report);
        assert_eq!(
            usage,
            Ok(Usage { input: 1000, output: 500, cache_read: 19_000, cache_write: 0 }),
            "{format}"
        );
    }
    for report in [json!({"input_tokens": 5}), json!({"prompt_tokens": -1}), json!(null)] {
        assert!(
            matches!(Usage::parse(UsageFormat::OpenaiChat, &report), Err(Error::Input { .. })),
            "{report}"
        );
    }
}

#[test]
fn a_mistyped_command_has_a_nearest_one() {
    assert_eq!(
        ["/gaol set x", "/permision", "/compact"].map(nearest_command),
        [Some("/goal".into()), Some("/permission".into()), None]
    );
}
