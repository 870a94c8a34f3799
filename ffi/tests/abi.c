// What the header promises about bad arguments, ownership and files. Run it in an empty folder.
#include "check.h"

#define FAILS(call, status, words) CHECK((call) == VEYYON_ERROR_##status && strstr(veyyon_last_error(), words))
#define GIVES(call, words) (OK(call), CHECK(strstr(out.ptr, words)), veyyon_text_free(&out))
#define APPLY(json) veyyon_apply(session, 5000, S(json), &out)

static veyyon_config *config;
static veyyon_session *session;
static veyyon_text out;

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && !fclose(file));
}

static void null_pointers(void) {
    veyyon_verdict verdict = {0};
    veyyon_str x = S("x");
    FAILS(veyyon_config_new(NONE, &config), NULL, "`json`");
    FAILS(veyyon_config_read(NONE, &config), NULL, "`path`");
    FAILS(veyyon_config_json(NULL, &out), NULL, "`config`");
    FAILS(veyyon_config_warnings(NULL, &out), NULL, "`config`");
    FAILS(veyyon_session_new(NULL, &session), NULL, "`config`");
    FAILS(veyyon_session_open(x, NULL, &session), NULL, "`config`");
    FAILS(veyyon_session_restore(NONE, config, &session), NULL, "`snapshot`");
    FAILS(veyyon_apply(NULL, 0, x, &out), NULL, "`session`");
    FAILS(veyyon_apply(session, 0, veyyon_strn(NULL, 9), &out), NULL, "`input`");
    FAILS(veyyon_tokens_used(session, 0, 1, 1, 0, 0, veyyon_strn(NULL, 9), &out), NULL, "`response_id`");
    FAILS(veyyon_tokens_reported(session, 0, NONE, x, NONE, &out), NULL, "`format`");
    FAILS(veyyon_tool_requested(session, 0, x, x, NONE, NONE, &out), NULL, "`args`");
    FAILS(veyyon_tool_finished(session, 0, x, true, veyyon_strn(NULL, 9), &out), NULL, "`output`");
    FAILS(veyyon_view(NULL, &out), NULL, "`session`");
    FAILS(veyyon_context(NULL, &out), NULL, "`session`");
    FAILS(veyyon_tools(NULL, &out), NULL, "`session`");
    FAILS(veyyon_snapshot(NULL, &out), NULL, "`session`");
    FAILS(veyyon_assemble(session, NONE, NULL, &out), NULL, "`slots`");
    FAILS(veyyon_commands(NULL), NULL, "`out`");
    FAILS(veyyon_check(session, NONE, x, NONE, &verdict), NULL, "`name`");
    FAILS(veyyon_check_command(NULL, x, &verdict), NULL, "`session`");
    CHECK(out.ptr == NULL && verdict.decision == VEYYON_DENY);

    // With nowhere to put its effects, an input is not applied.
    FAILS(veyyon_apply(session, 0, S("{\"type\":\"toggle_plan\"}"), NULL), NULL, "`out`");
    GIVES(veyyon_view(session, &out), "\"mode\":\"normal\"");

    veyyon_text_free(NULL), veyyon_text_free(&out), veyyon_verdict_free(NULL), veyyon_verdict_free(&verdict);
    veyyon_session_free(NULL), veyyon_config_free(NULL);
}

static void bad_text(void) {
    FAILS(APPLY("{\"type\":\"user_input\",\"text\":\"\xff\"}"), UTF8, "`input`");
    FAILS(APPLY(""), INPUT, "EOF");
    FAILS(APPLY("{\"type\":\"tick\"} x"), INPUT, "trailing");
    FAILS(APPLY("{\"type\":\"tik\"}"), INPUT, "Did you mean `tick`?");
    FAILS(APPLY("{\"type\":\"user_input\",\"txet\":\"hi\"}"), INPUT, "`txet`. Did you mean `text`?");
    FAILS(APPLY("{\"type\":\"turn_started\",\"turn\":\"1\"}"), INPUT, "turn: invalid type");
    FAILS(APPLY("{\"type\":\"turn_ended\",\"turn\":1,\"outcome\":\"don\"}"), INPUT, "outcome: unknown value `don`");
    FAILS(APPLY("{\"type\":\"tokens_used\",\"usage\":{\"input\":1,\"ouput\":2}}"), INPUT, "Did you mean `output`?");
    FAILS(APPLY("{\"type\":\"tool_finished\",\"call_id\":\"c\"}"), INPUT, "missing field `ok`");
    FAILS(APPLY("{\"type\":\"tick\",\"a\\u0000b\":1}"), INPUT, "a\\0b");
    FAILS(APPLY("{\"type\":\"turn_started\",\"turn\":99}"), UNKNOWN_ID, "99");
    FAILS(veyyon_config_new(S("{\"goal\":{\"max_turn\":3}}"), &config), CONFIG, "Did you mean `max_turns`?");
    FAILS(veyyon_assemble(session, S("{\"fresh_tale\":1}"), NULL, &out), INPUT, "Did you mean `fresh_tail`?");
    FAILS(veyyon_session_restore(S("{"), config, &session), SNAPSHOT, "");
    FAILS(veyyon_session_restore(S("{\"version\":999}"), config, &session), NEWER_VERSION, "999");

    static char deep[100000] = "{\"type\":\"tool_requested\",\"args\":";
    memset(deep + strlen(deep), '[', sizeof deep - strlen(deep) - 1);
    FAILS(APPLY(deep), INPUT, "recursion");

    // Only `len` bytes are read.
    GIVES(veyyon_apply(session, 0, veyyon_strn("{\"type\":\"tick\"}\xff", 15), &out), "[]");
}

static void tool_calls(void) {
#define REQUEST(id, args) "{\"type\":\"tool_requested\",\"call_id\":\"" id "\",\"name\":\"bash\",\"args\":" args "}"
    GIVES(APPLY(REQUEST("object", "{\"command\":\"ls\"}")), "\"run_tool\"");
    GIVES(APPLY(REQUEST("text", "\"{\\\"command\\\":\\\"ls\\\"}\"")), "\"run_tool\"");
    // Parsers disagree on which of the two counts.
    GIVES(APPLY(REQUEST("twice", "{\"command\":\"rm -r src\",\"command\":\"ls\"}")), "\"is_error\":true");
    GIVES(veyyon_tool_finished(session, 5000, S("object"), true, veyyon_strn("\xff\0\xfe", 3), &out), "[]");
    GIVES(veyyon_tool_finished(session, 5000, S("text"), true, NONE, &out), "[]");

    veyyon_verdict verdict;
    OK(veyyon_check_command(session, S("ls && curl example.com"), &verdict));
    CHECK(verdict.decision == VEYYON_DENY && !strcmp(verdict.rule.ptr, "Bash(curl *)"));
    veyyon_verdict_free(&verdict);
}

static void session_file(void) {
    veyyon_session *in_memory = session, *second;
    OK(veyyon_session_open(S("session.jsonl"), config, &session));
    FAILS(veyyon_session_open(S("session.jsonl"), config, &second), LOCKED, "session.jsonl");
    GIVES(APPLY("{\"type\":\"set_goal\",\"objective\":\"Survive\"}"), "start_turn");
    GIVES(APPLY("{\"type\":\"turn_started\",\"turn\":1}"), "[]");
    GIVES(APPLY("{\"type\":\"add_constraint\",\"text\":\"No force\"}"), "[");
    veyyon_str report = S("{\"usage\":{\"input_tokens\":30,\"output_tokens\":12}}");
    GIVES(veyyon_tokens_reported(session, 5000, S("anthropic"), report, NONE, &out), "[]");
    FAILS(veyyon_tokens_reported(session, 5000, S("antropic"), report, NONE, &out), INPUT, "`anthropic`?");
    veyyon_session_free(session);

    OK(veyyon_session_open(S("session.jsonl"), config, &session));
    GIVES(APPLY("{\"type\":\"tick\"}"), "notice");
    GIVES(veyyon_view(session, &out), "\"stop_reason\":\"reopened\",\"constraints\":[\"No force\"]");
    GIVES(veyyon_view(session, &out), "\"tokens_used\":42,");
    veyyon_session_free(session);
    FAILS(veyyon_session_open(S("session.jsonl/inside"), config, &second), STORAGE, "session.jsonl/inside");
    session = in_memory;
}

static void helpers(void) {
    uint64_t tokens;
    CHECK(veyyon_abi_version() == VEYYON_ABI_VERSION && strchr(veyyon_version(), '.'));
    GIVES(veyyon_config_json(config, &out), "\"max_turns\":100");
    GIVES(veyyon_config_warnings(config, &out), "[]");
    GIVES(veyyon_commands(&out), "/goal set");
    GIVES(veyyon_nearest_command(S("/gaol"), &out), "/goal");
    CHECK(veyyon_parse_token_count(S("1.5M"), &tokens) == VEYYON_OK && tokens == 1500000);
    OK(veyyon_printable(S("a\033[2Jb"), &out));
    CHECK(!strchr(out.ptr, '\033') && strstr(out.ptr, "[2Jb"));
    veyyon_text_free(&out);
}

int main(void) {
    CHECK(!strcmp(veyyon_last_error(), ""));
    write_file("veyyon.toml", "tools = { bash = 'shell' }\n[permissions]\ndeny = ['Bash(curl *)']\n");
    OK(veyyon_config_read(S("veyyon.toml"), &config));
    OK(veyyon_session_new(config, &session));
    null_pointers();
    bad_text();
    tool_calls();
    session_file();
    helpers();
    // A session outlives the handle of its config.
    veyyon_config_free(config);
    GIVES(APPLY("{\"type\":\"toggle_plan\"}"), "[");
    veyyon_session_free(session);
    return 0;
}
