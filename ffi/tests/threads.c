// Eight threads report tokens to one session, and each keeps its own error message.
#include <pthread.h>

#include "check.h"

enum { THREADS = 8, REPORTS = 2000 };
static veyyon_session *session;

static void *work(void *name) {
    veyyon_text out;
    char text[200];
    snprintf(text, sizeof text, "{\"type\":\"tick\",\"%s\":1}", (char *)name);
    CHECK(veyyon_apply(session, VEYYON_NOW, S(text), &out) == VEYYON_ERROR_INPUT);
    for (int report = 0; report < REPORTS; report++) {
        snprintf(text, sizeof text, "%s-%d", (char *)name, report);
        OK(veyyon_tokens_used(session, VEYYON_NOW, 7, 3, 0, 0, S(text), &out));
        veyyon_text_free(&out);
        if (report % 100) continue;
        OK(veyyon_view(session, &out));
        veyyon_text_free(&out);
    }
    CHECK(strstr(veyyon_last_error(), name));
    return NULL;
}

int main(void) {
    veyyon_config *config;
    veyyon_text out;
    OK(veyyon_config_new(S("{}"), &config));
    OK(veyyon_session_new(config, &session));
    OK(veyyon_apply(session, VEYYON_NOW, S("{\"type\":\"set_goal\",\"objective\":\"Count\"}"), &out));
    veyyon_text_free(&out);
    OK(veyyon_apply(session, VEYYON_NOW, S("{\"type\":\"turn_started\",\"turn\":1}"), &out));
    veyyon_text_free(&out);

    pthread_t threads[THREADS];
    char names[THREADS][24];
    for (int i = 0; i < THREADS; i++) {
        snprintf(names[i], sizeof names[i], "thread%d", i);
        CHECK(!pthread_create(&threads[i], NULL, work, names[i]));
    }
    for (int i = 0; i < THREADS; i++) CHECK(!pthread_join(threads[i], NULL));

    OK(veyyon_view(session, &out));
    json_t *view = parse(&out);
    json_int_t used = json_integer_value(json_object_get(json_object_get(view, "goal"), "tokens_used"));
    printf("%d threads: %lld of %d tokens counted\n", THREADS, used, THREADS * REPORTS * 10);
    CHECK(used == THREADS * REPORTS * 10);
    json_decref(view);
    veyyon_session_free(session);
    veyyon_config_free(config);
    return 0;
}
