// Replays the scenarios' transcripts from standard input, through veyyon_apply and then through the typed calls.
#include "check.h"

static const char *const ERRORS[] = {
    [VEYYON_ERROR_CONFIG] = "config",         [VEYYON_ERROR_INPUT] = "input",
    [VEYYON_ERROR_UNKNOWN_ID] = "unknown_id", [VEYYON_ERROR_LIMIT] = "limit",
    [VEYYON_ERROR_SNAPSHOT] = "snapshot",     [VEYYON_ERROR_NEWER_VERSION] = "newer_version",
    [VEYYON_ERROR_STORAGE] = "storage",       [VEYYON_ERROR_LOCKED] = "locked",
    [VEYYON_ERROR_INTERNAL] = NULL,
};
static const char *const DECISIONS[] = {[VEYYON_DENY] = "deny", [VEYYON_ASK] = "ask", [VEYYON_ALLOW] = "allow"};

static veyyon_str str(json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return veyyon_strn(json_string_value(value), json_string_length(value));
}

static uint64_t count(json_t *object, const char *key) {
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static bool is(json_t *object, const char *key, const char *word) {
    return !strcmp(str(object, key).ptr, word);
}

static json_t *string(veyyon_text text) {
    return text.ptr ? json_stringn(text.ptr, text.len) : json_null();
}

static veyyon_status apply(veyyon_session *session, uint64_t now, json_t *in, bool typed, veyyon_text *out) {
    if (typed && is(in, "type", "tokens_used")) {
        json_t *usage = json_object_get(in, "usage");
        return veyyon_tokens_used(session, now, count(usage, "input"), count(usage, "output"),
                                  count(usage, "cache_read"), count(usage, "cache_write"), str(in, "response_id"), out);
    }
    if (typed && is(in, "type", "tool_requested") && str(in, "args").ptr) {
        return veyyon_tool_requested(session, now, str(in, "call_id"), str(in, "name"), str(in, "args"),
                                     str(in, "agent"), out);
    }
    if (typed && is(in, "type", "tool_finished")) {
        return veyyon_tool_finished(session, now, str(in, "call_id"), json_is_true(json_object_get(in, "ok")),
                                    str(in, "output"), out);
    }
    char *json = json_dumps(in, 0);
    veyyon_status status = veyyon_apply(session, now, S(json), out);
    free(json);
    return status;
}

// What the library gives for a step, in the transcript's form.
static json_t *run(veyyon_session *session, json_t *step, bool typed) {
    veyyon_text out;
    if (is(step, "op", "apply")) {
        veyyon_status status = apply(session, count(step, "now_ms"), json_object_get(step, "input"), typed, &out);
        return status == VEYYON_OK ? parse(&out) : json_string(ERRORS[status]);
    } else if (is(step, "op", "view")) {
        OK(veyyon_view(session, &out));
    } else if (is(step, "op", "tools")) {
        OK(veyyon_tools(session, &out));
    } else if (is(step, "op", "context")) {
        OK(veyyon_context(session, &out));
        json_t *context = string(out);
        veyyon_text_free(&out);
        return context;
    } else if (is(step, "op", "check")) {
        veyyon_verdict verdict;
        OK(veyyon_check(session, str(step, "name"), str(step, "args"), str(step, "agent"), &verdict));
        json_t *result = json_pack("{ss so so}", "decision", DECISIONS[verdict.decision], "reason",
                                   string(verdict.reason), "rule", string(verdict.rule));
        veyyon_verdict_free(&verdict);
        return result;
    } else {
        CHECK(is(step, "op", "assemble"));
        char *slots = json_dumps(json_object_get(step, "slots"), 0);
        uint64_t window = count(step, "window");
        OK(veyyon_assemble(session, S(slots), json_is_integer(json_object_get(step, "window")) ? &window : NULL, &out));
        free(slots);
    }
    return parse(&out);
}

static void replay(json_t *scenario, bool typed) {
    veyyon_config *config;
    veyyon_session *session;
    char *json = json_dumps(json_object_get(scenario, "config"), 0);
    OK(veyyon_config_new(S(json), &config));
    OK(veyyon_session_new(config, &session));
    free(json);

    size_t index;
    json_t *step;
    json_array_foreach(json_object_get(scenario, "steps"), index, step) {
        if (is(step, "op", "restore")) {
            veyyon_text snapshot;
            OK(veyyon_snapshot(session, &snapshot));
            veyyon_session_free(session);
            OK(veyyon_session_restore(veyyon_strn(snapshot.ptr, snapshot.len), config, &session));
            veyyon_text_free(&snapshot);
            continue;
        }
        const char *key = !is(step, "op", "apply") ? "result" : json_object_get(step, "error") ? "error" : "effects";
        json_t *actual = run(session, step, typed);
        if (!json_equal(actual, json_object_get(step, key))) {
            fprintf(stderr, "%s, step %zu: %s\ngave %s\n", str(scenario, "name").ptr, index, json_dumps(step, 0),
                    json_dumps(actual, JSON_ENCODE_ANY));
            exit(1);
        }
        json_decref(actual);
    }
    veyyon_session_free(session);
    veyyon_config_free(config);
}

int main(void) {
    size_t scenarios = 0, steps = 0;
    for (int next; (next = getchar()) != EOF;) {
        if (next == '\n') continue;
        ungetc(next, stdin);
        json_error_t error;
        json_t *scenario = json_loadf(stdin, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &error);
        check(scenario != NULL, "transcripts", (int)scenarios + 1, error.text);
        replay(scenario, false);
        replay(scenario, true);
        scenarios++;
        steps += json_array_size(json_object_get(scenario, "steps"));
        json_decref(scenario);
    }
    CHECK(steps > 0);
    printf("C replayed %zu scenarios, %zu steps\n", scenarios, steps);
    return 0;
}
