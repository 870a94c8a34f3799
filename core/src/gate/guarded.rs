//! Which paths are writable, protected or secret.

use super::Gate;
use crate::paths::{PathPattern, PathSet, Paths, below, components};
use crate::rules::{PathRule, path_patterns};
use crate::{Config, Error, Result};

/// Writing these changes what runs later, or what is allowed. They count at any depth.
const PROTECTED: &str = ".git .veyyon .claude/settings.json .claude/settings.local.json";
const PROTECTED_IN_HOME: &str =
    ".bashrc .bash_profile .profile .zshrc .zshenv .zprofile .gitconfig .config/git .config/veyyon";
/// Read-only commands run code that these name or hold, so they are protected unless a sandbox holds commands.
const OBEYED: &str = "*.git/config .hg .cargo/config .cargo/config.toml rust-toolchain rust-toolchain.toml \
                      site-packages sitecustomize.py";

/// Secrets at any depth, in a project or in anyone's home.
const SECRET: &str = ".env .env.* .envrc *.env *.pem ?*.key *.p12 *.pfx *.keystore *.jks *.tfstate id_rsa id_dsa \
                      id_ecdsa id_ed25519";
/// Secrets at any depth, which a sandbox finds in the home folder.
const SECRET_IN_HOME: &str = ".ssh .gnupg .aws .azure .kube .oci .netrc .npmrc .pypirc .pgpass .git-credentials \
                              .vault-token .docker/config.json .config/gcloud .config/gh/hosts.yml \
                              .cargo/credentials.toml .claude/.credentials.json .codex/auth.json \
                              .terraform.d/credentials.tfrc.json .password-store .cargo/credentials \
                              .config/git/credentials .gem/credentials .cache/huggingface/token";
const SECRET_IN_SYSTEM: [(&str, &str); 5] = [
    ("/proc", "**/environ"),
    ("/etc/shadow", ""),
    ("/etc/gshadow", ""),
    ("/run/secrets", ""),
    ("/var/run/secrets", ""),
];
/// The samples of a `.env` file that projects publish, and what JavaScript calls the environment.
const SAMPLES: [&str; 7] = [
    "process.env",
    "import.meta.env",
    ".env.example",
    ".env.sample",
    ".env.template",
    ".env.dist",
    ".env.defaults",
];

/// Absolute paths for a host's sandbox. They need not exist. Names that count at any depth are found with
/// `is_secret` and `is_protected`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SandboxPaths {
    /// The workspace and the writable roots.
    pub writable: Vec<String>,
    /// Keep these read-only.
    pub protected: Vec<String>,
    /// Hide these.
    pub secret: Vec<String>,
}

pub(super) struct Guarded {
    /// The keys of the workspace and the writable roots.
    roots: Vec<String>,
    listed: SandboxPaths,
    pub protected: PathSet<()>,
    /// The value says whether a sample is exempt.
    pub secrets: PathSet<bool>,
}

/// A path, ready to be looked up.
#[derive(Clone, Copy)]
pub(super) struct Key<'a> {
    pub whole: &'a str,
    /// What floating patterns see: the folders that the workspace itself is in do not count.
    pub tail: &'a str,
    pub has_wildcards: bool,
}

impl<'a> Key<'a> {
    pub fn new(whole: &'a str, paths: &Paths, has_wildcards: bool) -> Self {
        Self { whole, tail: paths.in_workspace(whole).unwrap_or(whole), has_wildcards }
    }

    /// A pattern that the path matches or, if it has wildcards, may match.
    pub fn find_in<T>(self, set: &PathSet<T>) -> Option<&T> {
        match self.has_wildcards {
            true => set.find_overlap(self.whole, self.tail),
            false => set.find(self.whole, self.tail, |_| true),
        }
    }
}

impl Guarded {
    pub fn new(config: &Config, paths: &Paths) -> Result<Self> {
        let chosen = &config.permissions;
        let absolute = |path: &str| paths.normal(&paths.workspace, &paths.with_home(path));
        let roots = config.writable_roots.iter().chain(&chosen.additional_directories);
        let writable: Vec<String> =
            ["."].into_iter().chain(roots.map(String::as_str)).map(absolute).collect();
        let mut guarded = Self {
            roots: writable.iter().flat_map(|root| paths.keys_of(root)).collect(),
            listed: SandboxPaths {
                writable,
                protected: chosen.protected_paths.iter().map(|path| absolute(path)).collect(),
                secret: chosen.secret_paths.iter().map(|path| absolute(path)).collect(),
            },
            protected: PathSet::default(),
            secrets: PathSet::default(),
        };
        let floating = |name: &str| PathPattern { base: None, rest: name.into() };
        for name in PROTECTED.split(' ') {
            guarded.protected.insert(floating(name), ());
        }
        for name in OBEYED.split(' ').filter(|_| !config.host_sandbox) {
            guarded.protected.insert(floating(name), ());
        }
        for name in SECRET.split(' ').chain(SECRET_IN_HOME.split(' ')) {
            guarded.secrets.insert(floating(name), matches!(name, ".env.*" | "*.env"));
        }
        for (base, rest) in SECRET_IN_SYSTEM {
            guarded.secrets.insert(PathPattern { base: Some(base.into()), rest: rest.into() }, false);
        }
        for home in paths.home.iter().flat_map(|home| paths.keys_of(home)) {
            let in_home = |name| PathPattern { base: Some(paths.normal(&home, name)), rest: String::new() };
            PROTECTED_IN_HOME.split(' ').for_each(|name| guarded.protected.insert(in_home(name), ()));
            // So that a search through the whole of a folder that holds these is seen to read them.
            for name in SECRET_IN_HOME.split(' ').filter(|name| *name == ".ssh" || name.contains('/')) {
                guarded.secrets.insert(in_home(name), false);
            }
        }
        let compile = |key: &str, text: &str| {
            path_patterns(text, paths)
                .map_err(|fault| Error::config(format!("config: permissions.{key}: `{text}` {fault}.")))
        };
        for text in &chosen.protected_paths {
            compile("protected_paths", text)?.into_iter().for_each(|path| guarded.protected.insert(path, ()));
        }
        for text in &chosen.secret_paths {
            compile("secret_paths", text)?.into_iter().for_each(|path| guarded.secrets.insert(path, false));
        }
        Ok(guarded)
    }

    pub fn is_writable(&self, key: Key<'_>) -> bool {
        self.roots.iter().any(|root| below(root, key.whole).is_some())
    }

    pub fn is_secret(&self, key: Key<'_>) -> bool {
        if key.has_wildcards {
            return key.find_in(&self.secrets).is_some();
        }
        let is_sample = || components(key.tail).last().is_some_and(|name| SAMPLES.contains(&name));
        self.secrets.find(key.whole, key.tail, |exempts_samples| !(*exempts_samples && is_sample())).is_some()
    }

    /// Whether a rule's pattern spells out a guarded path, and does not merely cover one.
    pub fn is_named_by(&self, pattern: &PathPattern, paths: &Paths) -> bool {
        let spelled = paths.normal(pattern.base.as_deref().unwrap_or("/"), &pattern.rest);
        let spelled = spelled.trim_end_matches('*');
        let key = Key::new(spelled, paths, false);
        self.is_secret(key) || key.find_in(&self.protected).is_some() || shapes_repository(key, paths)
    }
}

impl Gate {
    pub(super) fn protects(&self, key: Key<'_>) -> bool {
        key.find_in(&self.compiled.guarded.protected).is_some()
            || self.session_keys().any(|file| key.whole.starts_with(file))
            || (!self.compiled.host_sandbox && shapes_repository(key, &self.compiled.paths))
    }

    pub(super) fn session_keys(&self) -> impl Iterator<Item = &String> {
        self.session_file.iter().flat_map(|keys| keys.iter())
    }

    pub fn is_secret(&self, path: &str) -> bool {
        let compiled = &*self.compiled;
        self.with_key(path, |key| compiled.guarded.is_secret(key) || is_denied(key, &compiled.deny.reads))
    }

    pub fn is_protected(&self, path: &str) -> bool {
        self.with_key(path, |key| self.protects(key) || is_denied(key, &self.compiled.deny.writes))
    }

    pub fn sandbox_paths(&self) -> SandboxPaths {
        let compiled = &*self.compiled;
        let paths = &compiled.paths;
        let mut listed = compiled.guarded.listed.clone();
        let under = |folder: &str, names: &str| {
            names.split(' ').map(|name| paths.normal(folder, name)).collect::<Vec<_>>()
        };
        listed.protected.extend(listed.writable.iter().flat_map(|root| under(root, PROTECTED)));
        listed.protected.extend(paths.home.iter().flat_map(|home| under(home, PROTECTED_IN_HOME)));
        listed.protected.extend(self.session_keys().cloned().chain(whole_paths(&compiled.deny.writes)));
        listed.secret.extend(paths.home.iter().flat_map(|home| under(home, SECRET_IN_HOME)));
        let in_system = SECRET_IN_SYSTEM.iter().filter(|(_, rest)| rest.is_empty());
        listed
            .secret
            .extend(in_system.map(|(path, _)| (*path).into()).chain(whole_paths(&compiled.deny.reads)));
        for list in [&mut listed.writable, &mut listed.protected, &mut listed.secret] {
            list.iter_mut().for_each(|path| *path = paths.native(path).into_owned());
        }
        listed
    }

    fn with_key(&self, path: &str, test: impl Fn(Key<'_>) -> bool) -> bool {
        let paths = &self.compiled.paths;
        let normal = paths.normal(&paths.workspace, &paths.with_home(path));
        test(Key::new(&paths.key(&normal), paths, false))
    }
}

/// Git takes any folder with a `HEAD` for a repository, and runs the programs that its config names.
fn shapes_repository(key: Key<'_>, paths: &Paths) -> bool {
    match key.whole.rsplit_once('/') {
        Some((folder, "config" | "config.worktree" | "commondir")) => {
            paths.names_matching(folder, "HEAD", &mut 1000).is_some_and(|names| !names.is_empty())
        }
        Some((_, name)) => name == "HEAD" || (paths.ignores_case && name == "head"),
        None => false,
    }
}

fn is_denied(key: Key<'_>, rules: &PathSet<PathRule>) -> bool {
    rules.find(key.whole, key.tail, |rule| !rule.is_blanket).is_some()
}

/// The files and folders that rules cover as a whole.
fn whole_paths(rules: &PathSet<PathRule>) -> impl Iterator<Item = String> {
    let whole =
        rules.iter().filter(|(pattern, rule)| !rule.is_blanket && matches!(&*pattern.rest, "" | "**"));
    whole.filter_map(|(pattern, _)| pattern.base.clone())
}
