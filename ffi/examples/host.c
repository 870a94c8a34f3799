// A whole host: it runs a goal to completion, and asks on the terminal when a call needs approval.
// The model is a script and the shell is a toy, so that it runs anywhere.
//
//   cc host.c $(pkg-config --cflags --libs veyyon jansson) -o host
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <veyyon.h>

// The model makes one call a turn. It claims success too early, and the goal's check catches that.
static const struct { const char *tool, *args; } SCRIPT[] = {
    {"goal", "{\"op\":\"complete\"}"},
    {"bash", "{\"command\":\"make release\"}"},
    {"goal", "{\"op\":\"complete\"}"},
};

static veyyon_session *session;
static json_t *pending;  // Effects still to handle, oldest first.
static json_int_t turn;
static size_t step;
static bool released;

static void require(veyyon_status status) {
    if (status == VEYYON_OK) return;
    fprintf(stderr, "veyyon: %s\n", veyyon_last_error());
    exit(1);
}

static json_t *parse(veyyon_text *text) {
    json_t *value = json_loadb(text->ptr, text->len, JSON_ALLOW_NUL, NULL);
    veyyon_text_free(text);
    return value;
}

static const char *field(json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void apply(json_t *input) {
    char *json = json_dumps(input, 0);
    veyyon_text out;
    require(veyyon_apply(session, VEYYON_NOW, veyyon_cstr(json), &out));
    json_t *effects = parse(&out);
    json_array_extend(pending, effects);
    json_decref(effects);
    json_decref(input);
    free(json);
}

static void end_turn(void) {
    apply(json_pack("{ss sI}", "type", "turn_ended", "turn", turn));
}

// A real host sends the prompt, veyyon_context() and veyyon_tools() to its model here.
static void call_model(void) {
    if (step == sizeof SCRIPT / sizeof *SCRIPT) {
        end_turn();
        return;
    }
    apply(json_pack("{ss s{sisi}}", "type", "tokens_used", "usage", "input", 1200, "output", 80));
    apply(json_pack("{ss so ss ss}", "type", "tool_requested", "call_id", json_sprintf("call-%zu", step),
                    "name", SCRIPT[step].tool, "args", SCRIPT[step].args));
    step++;
}

static void finish(json_t *effect, bool ok, const char *output) {
    apply(json_pack("{ss ss sb ss}", "type", "tool_finished", "call_id", field(effect, "call_id"), "ok", ok,
                    "output", output));
}

// Takes the number of an option. Anything else dismisses the request.
static void ask(json_t *request) {
    json_t *options = json_object_get(request, "options"), *option;
    char line[1024] = "";
    size_t index;
    printf("%s\n%s\n", field(request, "title"), field(request, "body"));
    json_array_foreach(options, index, option) printf("  %zu. %s\n", index + 1, field(option, "label"));
    option = fgets(line, sizeof line, stdin) ? json_array_get(options, strtoul(line, NULL, 10) - 1) : NULL;
    const char *text = json_is_true(json_object_get(option, "needs_text")) ? fgets(line, sizeof line, stdin) : NULL;
    apply(json_pack("{ss ss ss ss?}", "type", "answer", "request_id", field(request, "id"), "option",
                    option ? field(option, "id") : "dismiss", "text", text));
}

static void handle(json_t *effect) {
    const char *type = field(effect, "type");
    if (!strcmp(type, "start_turn")) {
        turn = json_integer_value(json_object_get(effect, "turn"));
        apply(json_pack("{ss sI}", "type", "turn_started", "turn", turn));
        call_model();
    } else if (!strcmp(type, "run_tool")) {
        released = true;
        finish(effect, true, "built release.tar");
        end_turn();
    } else if (!strcmp(type, "perform")) {
        printf("check %s\n", released ? "passed" : "failed");
        finish(effect, released, released ? "" : "release.tar is missing");
    } else if (!strcmp(type, "tool_result") || !strcmp(type, "end_turn")) {
        end_turn();
    } else if (!strcmp(type, "ask")) {
        ask(json_object_get(effect, "request"));
    } else if (!strcmp(type, "notice")) {
        puts(field(effect, "text"));
    }
}

int main(void) {
    veyyon_config *config;
    require(veyyon_config_new(veyyon_cstr("{\"tools\":{\"bash\":\"shell\"}}"), &config));
    require(veyyon_session_new(config, &session));
    veyyon_config_free(config);

    pending = json_array();
    apply(json_pack("{ss ss s[s]}", "type", "set_goal", "objective", "Build the release", "checks",
                    "test -f release.tar"));
    for (; json_array_size(pending); json_array_remove(pending, 0)) handle(json_array_get(pending, 0));

    veyyon_text out;
    require(veyyon_view(session, &out));
    json_t *view = parse(&out), *goal = json_object_get(view, "goal");
    printf("goal %s, %lld tokens\n", field(goal, "status"), json_integer_value(json_object_get(goal, "tokens_used")));
    json_decref(view);
    json_decref(pending);
    veyyon_session_free(session);
    return 0;
}
