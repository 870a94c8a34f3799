// What the C tests share.
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <veyyon.h>

#define S veyyon_cstr
#define NONE veyyon_cstr(NULL)
#define CHECK(holds) check(holds, __FILE__, __LINE__, #holds)
#define OK(call) check((call) == VEYYON_OK, __FILE__, __LINE__, #call)

static inline void check(bool holds, const char *file, int line, const char *what) {
    if (holds) return;
    fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, what, veyyon_last_error());
    exit(1);
}

// Parses the text, and frees it.
static inline json_t *parse(veyyon_text *text) {
    CHECK(text->ptr[text->len] == '\0');
    json_t *value = json_loadb(text->ptr, text->len, JSON_ALLOW_NUL, NULL);
    CHECK(value != NULL);
    veyyon_text_free(text);
    return value;
}
