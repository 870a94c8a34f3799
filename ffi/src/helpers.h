
// Lends `len` bytes at `ptr`.
static inline veyyon_str veyyon_strn(const char *ptr, size_t len) {
    veyyon_str lent = {ptr, len};
    return lent;
}

// Lends a NUL-terminated string. veyyon_cstr(NULL) is "none".
static inline veyyon_str veyyon_cstr(const char *ptr) {
    return veyyon_strn(ptr, ptr ? strlen(ptr) : 0);
}

