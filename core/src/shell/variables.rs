//! Which variables change what runs, and which hold secrets. In these lists `*` stands for any text.

use crate::paths::glob::stars_match;

/// A program may be given these, whatever their value.
const HARMLESS: &str = "LANG LANGUAGE LC_* TZ TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE \
    COLORTERM LS_COLORS GREP_COLOR GREP_COLORS TIME_STYLE BLOCKSIZE BLOCK_SIZE MANWIDTH CI DEBUG VERBOSE NODE_ENV \
    RUST_BACKTRACE RUST_LOG RUST_TEST_THREADS CARGO_TERM_COLOR PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE \
    PYTHONHASHSEED PYTHONIOENCODING GOOS GOARCH CGO_ENABLED GO111MODULE GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS \
    GH_NO_UPDATE_NOTIFIER GH_PROMPT_DISABLED GH_FORCE_TTY";

/// These may be emptied or set to `cat`.
const PAGERS: [&str; 4] = ["PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER"];

/// The shell obeys these, or they are often exported already, so setting one reaches the programs that follow.
const POTENT: &str = "*PATH HOME PWD OLDPWD SHELL* IFS ENV BASH* PS0 PS1 PS2 PS3 PS4 PROMPT* GLOB* EXECIGNORE \
    POSIXLY_CORRECT HIST* OPTIND RANDOM SRANDOM SECONDS LINENO MAIL* TMOUT UID EUID PPID USER LOGNAME HOSTNAME TMPDIR \
    ZDOTDIR *NULLCMD LD_* DYLD_* GCONV* GIT_* GH_* SSH_* GNUPG* XDG_* LESS* MAN* *PAGER *EDITOR VISUAL BROWSER \
    *OPTS *OPTIONS *OPT *FLAGS *CONFIG* *_HOME *_PROXY *_proxy npm_* NPM_* NODE_* PYTHON* PERL* RUBY* PIP_* UV_* \
    CARGO* RUST* DOCKER_* KUBE* GOROOT GOENV GOPROXY GOTOOLCHAIN GOCACHE* GOAUTH CC CXX TAPE GZIP BZIP* XZ_* ZIP* \
    UNZIP* GREP EGREP FGREP DIFF CMP BAT_* VIRTUAL_ENV path cdpath fpath";

/// Their values come from the system, and never look like an option.
const TAME: [&str; 9] =
    ["USER", "LOGNAME", "HOSTNAME", "SHELL", "TMPDIR", "OLDPWD", "PATH", "XDG_CONFIG_HOME", "VIRTUAL_ENV"];
const NUMERIC: [&str; 10] = ["?", "$", "#", "!", "RANDOM", "SECONDS", "LINENO", "UID", "EUID", "PPID"];

const SECRET: &str = "*KEY *KEY_* *KEYS *TOKEN* *SECRET* *PASSW* *PASSPHRASE* *PASS *_PWD *CREDENTIAL* *_AUTH AUTH \
    *AUTHORIZATION* *COOKIE* *_PAT *_DSN DATABASE_UR* *_DB_UR* REDIS_URL MONGO*_UR* *WEBHOOK* *CONNECTION_STRING";

fn is_among(patterns: &str, name: &str) -> bool {
    let could_match =
        |pattern: &&str| pattern.starts_with('*') || pattern.bytes().next() == name.bytes().next();
    patterns.split_ascii_whitespace().filter(could_match).any(|pattern| stars_match(pattern, name))
}

pub(super) fn is_harmless_to_export(name: &str, value: &str) -> bool {
    is_among(HARMLESS, name) || (PAGERS.contains(&name) && matches!(value, "" | "cat"))
}

pub(super) fn is_harmless_to_set(name: &str) -> bool {
    // Go only reads its sources from there, and agents set it to what it is already.
    name == "GOPATH" || !is_among(POTENT, name)
}

pub(super) fn is_set_by_shell(name: &str) -> bool {
    matches!(
        name,
        "_" | "REPLY" | "MAPFILE" | "PIPESTATUS" | "DIRSTACK" | "FUNCNAME" | "GROUPS" | "COLUMNS" | "LINES"
    )
}

pub(super) fn is_tame(name: &str) -> bool {
    TAME.contains(&name)
}

pub(super) fn is_numeric(name: &str) -> bool {
    NUMERIC.contains(&name)
}

pub(super) fn is_secret(name: &str) -> bool {
    is_among(SECRET, name) || (name.contains('_') && is_among(SECRET, &name.to_ascii_uppercase()))
}
