//! Paths as the workspace's file system compares them.
//!
//! A normal path is absolute, with forward slashes and no `.`, `..` or final slash. On Windows its first
//! component is the drive (`/C:/w`) or `UNC`. A key is the one spelling of the normal paths that name the same file.

pub(crate) mod glob;
mod set;
mod trie;

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

pub(crate) use self::set::{PathPattern, PathSet};
pub(crate) use self::trie::Trie;
use crate::{Config, Error, Result};

/// Link resolution, handed to the core because it touches no disk.
pub trait Links: Send + Sync {
    /// What is at this absolute path. A link there is not followed.
    fn look_up(&self, path: &str) -> PathEntry;

    /// The names in a folder, to see what a wildcard stands for: none if there is no such folder, and
    /// `None` if that cannot be told or there are more than `limit`.
    fn list(&self, _folder: &str, _limit: usize) -> Option<Vec<String>> {
        None
    }
}

/// What [`Links`] finds at a path.
pub enum PathEntry {
    /// A symbolic link, and what it holds.
    Link(String),
    /// Nothing, so there is no link below it either.
    Absent,
    /// Anything else, or what cannot be told.
    Other,
}

/// For workspaces that are not on this machine.
pub struct NoLinks;

impl Links for NoLinks {
    fn look_up(&self, _path: &str) -> PathEntry {
        PathEntry::Other
    }
}

/// No file system takes a longer path.
pub(crate) const MAX_PATH_BYTES: usize = 32 * 1024;
/// Linux gives up after as many.
const MAX_LINKS: usize = 40;

pub(crate) struct Paths {
    links: Option<Box<dyn Links>>,
    windows: bool,
    pub ignores_case: bool,
    pub workspace: String,
    pub home: Option<String>,
    /// The workspace with its links followed.
    real_workspace: String,
}

impl Paths {
    pub fn new(config: &Config, links: Box<dyn Links>) -> Result<Self> {
        let written = config.workspace.as_deref().unwrap_or_default();
        let windows = has_drive(written) || written.starts_with("\\\\");
        let mut paths = Self {
            links: config.resolve_links.then_some(links),
            windows,
            ignores_case: config.case_insensitive.unwrap_or(windows),
            workspace: String::new(),
            home: None,
            real_workspace: String::new(),
        };
        let absolute = |paths: &Self, key: &str, path: &str| match paths.is_absolute(path) {
            true => Ok(paths.normal("/", &paths.with_home(path))),
            false => Err(Error::config(format!("config: {key} must be an absolute path, not `{path}`"))),
        };
        paths.home = config.home.as_deref().map(|home| absolute(&paths, "home", home)).transpose()?;
        let workspace = absolute(&paths, "workspace", &paths.with_home(written))?;
        paths.real_workspace = paths.real("/", &workspace).unwrap_or_else(|| workspace.clone());
        paths.workspace = workspace;
        Ok(paths)
    }

    pub fn is_absolute(&self, path: &str) -> bool {
        path.starts_with('/') || (self.windows && (path.starts_with('\\') || has_drive(path)))
    }

    pub fn follows_links(&self) -> bool {
        self.links.is_some()
    }

    /// Expands a leading `~`, if the home folder is known.
    pub fn with_home<'a>(&self, path: &'a str) -> Cow<'a, str> {
        match (path.strip_prefix('~'), &self.home) {
            (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with(['/', '\\']) => {
                format!("{home}{rest}").into()
            }
            _ => path.into(),
        }
    }

    /// `path`, taken from the normal path `base`, with links left alone.
    pub fn normal(&self, base: &str, path: &str) -> String {
        let path = self.with_slashes(path);
        let mut normal = String::with_capacity(base.len() + path.len() + 1);
        normal.push_str(self.start(base, &path));
        // Most paths are tidy already.
        let is_untidy = |pair: &[u8]| pair[0] == b'/' && matches!(pair[1], b'/' | b'.');
        let has_untidy_pair = path.as_bytes().windows(2).fold(false, |found, pair| found | is_untidy(pair));
        if self.windows || path.is_empty() || path.starts_with('.') || path.ends_with('/') || has_untidy_pair
        {
            components(&path).for_each(|name| self.step(&mut normal, name));
        } else {
            normal.extend([if path.starts_with('/') { "" } else { "/" }, &path]);
        }
        or_root(normal)
    }

    /// Where the system would end up: each link is followed before the next `..`. `None` for a loop of links.
    pub fn real(&self, base: &str, path: &str) -> Option<String> {
        let Some(links) = &self.links else { return Some(self.normal(base, path)) };
        let path = self.with_slashes(path);
        let mut rest = [self.start(base, &path), "/", &path].concat();
        let mut real = String::with_capacity(rest.len() + self.real_workspace.len());
        if let Some(inside) = below(&self.workspace, &rest).filter(|_| self.workspace.len() > 1) {
            real.push_str(self.real_workspace.trim_end_matches('/'));
            rest.drain(..rest.len() - inside.len());
        }
        'link: for _ in 0..=MAX_LINKS {
            // The length of the folder in which a name was absent, until `..` leads back to it.
            let mut absent_in = None;
            let mut read = 0;
            for name in rest.split('/') {
                read += name.len() + 1;
                let parent = real.len();
                self.step(&mut real, name);
                absent_in.take_if(|folder| real.len() <= *folder);
                if real.len() <= parent || absent_in.is_some() {
                    continue;
                }
                match links.look_up(&self.native(&real)) {
                    PathEntry::Other => {}
                    PathEntry::Absent => absent_in = Some(parent),
                    PathEntry::Link(target) => {
                        let target = self.with_slashes(&target);
                        real = self.start(&real[..parent], &target).to_owned();
                        rest = [&target, "/", rest.get(read..).unwrap_or_default()].concat();
                        continue 'link;
                    }
                }
            }
            return Some(or_root(real));
        }
        None
    }

    /// What a normal path with wildcards matches on disk, looking at no more than `budget` names.
    pub fn matches_on_disk(&self, pattern: &str, budget: &mut usize) -> Option<Vec<String>> {
        self.links.as_ref()?;
        let mut found = vec![String::new()];
        for part in components(pattern) {
            if !glob::has_wildcard(part) {
                *budget = budget.checked_sub(found.len())?;
                found.iter_mut().for_each(|path| self.step(path, part));
                continue;
            }
            let mut next = Vec::new();
            for folder in &found {
                let names = self.names_matching(folder, part, budget)?;
                next.extend(names.iter().map(|name| format!("{folder}/{name}")));
            }
            found = next;
        }
        Some(found)
    }

    /// The names in a folder that match one of the shell's patterns, if they can be told within the budget.
    pub fn names_matching(&self, folder: &str, pattern: &str, budget: &mut usize) -> Option<Vec<String>> {
        let links = self.links.as_ref().filter(|_| *budget > 0)?;
        let names = links.list(&self.native(&format!("{folder}/")), *budget);
        *budget = names.as_ref().map_or(0, |names| budget.saturating_sub(names.len() + 1));
        Some(names?.into_iter().filter(|name| glob::shell_matches(pattern, name)).collect())
    }

    pub fn key<'a>(&self, normal: &'a str) -> Cow<'a, str> {
        match self.ignores_case {
            false => normal.into(),
            true if self.windows || normal.is_ascii() => normal.to_lowercase().into(),
            // macOS also takes `é` and `e` with a separate accent for the same letter.
            true => normal.to_lowercase().nfd().collect::<String>().into(),
        }
    }

    /// The keys of a folder from the config: as written and, if that differs, with its links followed.
    pub fn keys_of(&self, path: &str) -> Vec<String> {
        let normal = self.normal(&self.workspace, &self.with_home(path));
        let real = self.real("/", &normal).filter(|real| *real != normal);
        [Some(normal), real].iter().flatten().map(|path| self.key(path).into_owned()).collect()
    }

    /// A normal path as the host's system spells it.
    pub fn native<'a>(&self, normal: &'a str) -> Cow<'a, str> {
        match normal.strip_prefix("/UNC/") {
            Some(share) if self.windows => format!("//{share}").into(),
            _ if self.windows => normal.trim_start_matches('/').into(),
            _ => normal.into(),
        }
    }

    /// The part of a normal path below the workspace, if it is inside.
    pub fn in_workspace<'a>(&self, normal: &'a str) -> Option<&'a str> {
        let real = Some(&self.real_workspace).filter(|_| self.links.is_some());
        [&self.workspace].into_iter().chain(real).find_map(|root| {
            below(root, normal).or_else(|| {
                // Another spelling may have another length, but it has as many names.
                let depth = self.ignores_case.then(|| components(root).count())?;
                let end = normal.match_indices('/').nth(depth).map_or(normal.len(), |(at, _)| at);
                (self.key(&normal[..end]) == self.key(root)).then(|| normal[end..].trim_start_matches('/'))
            })
        })
    }

    /// Where `normal` really is if no link inside the workspace, and not the file itself, leads elsewhere.
    pub fn undiverted(&self, normal: &str) -> Option<String> {
        let (folder, name) = normal.rsplit_once('/')?;
        Some(match self.in_workspace(normal) {
            Some(rest) => self.normal(&self.real_workspace, rest),
            None => self.normal(&self.real("/", folder)?, name),
        })
    }

    fn with_slashes<'a>(&self, path: &'a str) -> Cow<'a, str> {
        if !self.windows {
            return path.into();
        }
        let is_posix = path.starts_with('/');
        let path = path.replace('\\', "/");
        let path = path
            .strip_prefix("//?/")
            .or_else(|| path.strip_prefix("//./"))
            .map_or(&*path, |rest| rest.strip_prefix("UNC").map_or(rest, |_| &path[3..]));
        match path.as_bytes() {
            [b'/', b'/', ..] => format!("/UNC{}", &path[1..]),
            [drive, b':', ..] if drive.is_ascii_alphabetic() => format!("/{}/{}", &path[..2], &path[2..]),
            // Git Bash's spelling of a drive.
            [b'/', drive, b'/', ..] if is_posix && drive.is_ascii_alphabetic() => {
                format!("{}:{}", &path[..2], &path[2..])
            }
            _ => path.to_owned(),
        }
        .into()
    }

    /// What a path's components are appended to.
    fn start<'a>(&self, base: &'a str, path: &str) -> &'a str {
        match path.strip_prefix('/') {
            None => base.strip_suffix('/').unwrap_or(base),
            Some(rest) if self.windows && !has_drive(rest) && !rest.starts_with("UNC/") => {
                base.get(..3).filter(|drive| drive.ends_with(':')).unwrap_or_default()
            }
            Some(_) => "",
        }
    }

    fn step(&self, path: &mut String, name: &str) {
        match name {
            "" | "." => {}
            ".." if self.windows && path.len() == 3 => {}
            ".." => path.truncate(path.rfind('/').unwrap_or(0)),
            // Windows ignores a stream's name, and dots and spaces at the end.
            _ if self.windows && !path.is_empty() => {
                path.push('/');
                path.push_str(name.split(':').next().unwrap_or(name).trim_end_matches(['.', ' ']));
                path.truncate(path.trim_end_matches('/').len());
            }
            _ => {
                path.push('/');
                path.push_str(name);
            }
        }
    }
}

/// What follows `folder` in `path`, if `path` is that folder or inside it.
pub(crate) fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    match path.strip_prefix(folder)? {
        rest if rest.is_empty() || folder.ends_with('/') => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// The names in a path. On names this short, a plain loop is several times faster than `split`.
pub(crate) fn components(mut path: &str) -> impl Iterator<Item = &str> + Clone {
    std::iter::from_fn(move || {
        let start = path.bytes().position(|byte| byte != b'/')?;
        let length = path.bytes().skip(start).position(|byte| byte == b'/').unwrap_or(path.len() - start);
        let (name, rest) = path[start..].split_at(length);
        path = rest;
        Some(name)
    })
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':', ..] if drive.is_ascii_alphabetic())
}

fn or_root(path: String) -> String {
    if path.is_empty() { "/".into() } else { path }
}
