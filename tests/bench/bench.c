// Times libveyyon, and prints `name<TAB>nanoseconds`. `tests/bench/c` builds and runs it.
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <veyyon.h>

#define S veyyon_cstr
#define CONFIG                                                                                            \
    "{\"workspace\":\"/w\",\"resolve_links\":false,\"tools\":{\"bash\":\"shell\",\"read\":\"read\","      \
    "\"write\":\"write\"},\"goal\":{\"max_turns\":null}}"
#define COMMAND "git log --oneline -20 | head -5"

enum { BATCHES = 101, BATCH_NS = 300000 };  // Short, so that most batches run without a break.
static veyyon_config *config;
static veyyon_session *session;
static veyyon_text out, snapshot;
static uint64_t turn, calls;
static char output[100001], args[8000], json[100200];
static size_t output_len;

static void ok(veyyon_status status) {
    if (status == VEYYON_OK) return;
    fprintf(stderr, "%s\n", veyyon_last_error());
    exit(1);
}

static void discard(veyyon_status status) {
    ok(status);
    veyyon_text_free(&out);
}

// Reads the effect that must follow: a refused call or a stopped goal would be cheaper.
static const char *expect(veyyon_status status, const char *effect) {
    ok(status);
    const char *found = strstr(out.ptr, effect);
    if (found) return found + strlen(effect);
    fprintf(stderr, "expected %s in %s\n", effect, out.ptr);
    exit(1);
}

static void take_offer(veyyon_status status) {
    turn = strtoull(expect(status, "\"start_turn\",\"turn\":"), NULL, 10);
    veyyon_text_free(&out);
}

#define APPLY(...) veyyon_apply(session, VEYYON_NOW, veyyon_strn(json, (size_t)sprintf(json, __VA_ARGS__)), &out)

static void typed_call(void) {
    char id[24], path[48];
    sprintf(id, "c%" PRIu64, ++calls);
    sprintf(path, "{\"path\":\"src/f%s.rs\"}", id + 1);
    discard(veyyon_tokens_used(session, VEYYON_NOW, 1200, 80, 0, 0, S(id), &out));
    expect(veyyon_tool_requested(session, VEYYON_NOW, S(id), S("read"), S(path), S(NULL), &out), "run_tool");
    veyyon_text_free(&out);
    discard(veyyon_tool_finished(session, VEYYON_NOW, S(id), true, veyyon_strn(output, output_len), &out));
}

static void json_call(void) {
    char n[24];
    sprintf(n, "%" PRIu64, ++calls);
    discard(APPLY("{\"type\":\"tokens_used\",\"usage\":{\"input\":1200,\"output\":80},\"response_id\":\"c%s\"}", n));
    expect(APPLY("{\"type\":\"tool_requested\",\"call_id\":\"c%s\",\"name\":\"read\",\"args\":{\"path\":\"src/f%s.rs\"}}",
                 n, n), "run_tool");
    veyyon_text_free(&out);
    discard(APPLY("{\"type\":\"tool_finished\",\"call_id\":\"c%s\",\"ok\":true,\"output\":\"%.*s\"}", n,
                  (int)output_len, output));
}

static void run_turn(void (*call)(void)) {
    discard(APPLY("{\"type\":\"turn_started\",\"turn\":%" PRIu64 "}", turn));
    call(), call(), call();
    take_offer(APPLY("{\"type\":\"turn_ended\",\"turn\":%" PRIu64 "}", turn));
}

static void typed_turn(void) { run_turn(typed_call); }
static void json_turn(void) { run_turn(json_call); }
static void read_context(void) { discard(veyyon_context(session, &out)); }
static void take_snapshot(void) { discard(veyyon_snapshot(session, &out)); }

static void judge(void) {
    veyyon_verdict verdict;
    ok(veyyon_check(session, S("bash"), S(args), S(NULL), &verdict));
    if (verdict.decision != VEYYON_ALLOW) abort();
    veyyon_verdict_free(&verdict);
}

static void restore(void) {
    veyyon_session *restored;
    ok(veyyon_session_restore(veyyon_strn(snapshot.ptr, snapshot.len), config, &restored));
    veyyon_session_free(restored);
}

static void open_file(void) {
    veyyon_session *opened;
    ok(veyyon_session_open(S("session.jsonl"), config, &opened));
    veyyon_session_free(opened);
}

static void start_up(void) {
    veyyon_config *fresh;
    veyyon_session *made;
    ok(veyyon_config_new(S(CONFIG), &fresh));
    ok(veyyon_session_new(fresh, &made));
    veyyon_session_free(made);
    veyyon_config_free(fresh);
}

static double time_ns(void (*work)(void), int times) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < times; i++) work();
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) / times;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(const char *name, void (*work)(void)) {
    double each[BATCHES];
    int times = 1 + (int)(BATCH_NS / time_ns(work, 10));
    for (int i = 0; i < BATCHES; i++) each[i] = time_ns(work, times);
    qsort(each, BATCHES, sizeof *each, ascending);
    printf("%s\t%.0f\n", name, each[BATCHES / 2]);
}

static void run_1000_turns(void) {
    take_offer(APPLY("{\"type\":\"set_goal\",\"objective\":\"Make the tests pass\"}"));
    time_ns(typed_turn, 1000);
}

int main(void) {
    memset(output, 'x', sizeof output - 1);
    output_len = 200;
    ok(veyyon_config_new(S(CONFIG), &config));
    ok(veyyon_session_open(S("session.jsonl"), config, &session));
    run_1000_turns();
    veyyon_session_free(session);
    ok(veyyon_session_new(config, &session));
    run_1000_turns();

    ok(veyyon_snapshot(session, &snapshot));
    report("context", read_context);
    report("snapshot", take_snapshot);
    report("restore", restore);
    report("open", open_file);
    report("new", start_up);
    report("turn", typed_turn);
    report("turn_json", json_turn);
    output_len = sizeof output - 1;
    report("turn_large", typed_turn);

    strcpy(args, "{\"command\":\"" COMMAND "\"}");
    report("verdict", judge);
    for (int i = 1; i < 200; i++) strcpy(args + strlen(args) - 2, " && " COMMAND "\"}");
    report("verdict_large", judge);
    return 0;
}
