//! The decision on one path.

use super::guarded::Key;
use super::hearing::{Grant, Hearing, quoted};
use crate::SandboxMode;
use crate::paths::{MAX_PATH_BYTES, PathSet, below, components};
use crate::rules::{PathRule, Rules};
use crate::shell::Access;

/// A footprint lists this many paths at most.
const MAX_FOOTPRINT: usize = 64;
/// Stands for a folder that cannot be known. No pattern that is anchored elsewhere matches below it.
const NOWHERE: &str = "/\u{fffd}";

#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    /// The normal path of the working directory, if it is known.
    pub base: Option<&'a str>,
    pub path: &'a str,
    pub has_wildcards: bool,
    /// No part of it is left to be filled in at run time.
    pub is_certain: bool,
}

/// Who touches the path.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Tool,
    Redirect,
    /// A program that gets its own decision, which covers what it writes in the workspace.
    Program,
    /// A program that an allow rule spells out to the last argument.
    ExactlyAllowed,
}

/// One path in each of its spellings.
struct Place<'a> {
    /// As it was named, made normal.
    named: &'a str,
    /// Where its links lead, if that is elsewhere.
    real: &'a [String],
    has_wildcards: bool,
    is_certain: bool,
}

impl<'a> Hearing<'a> {
    pub fn hear_path(&mut self, target: Target<'_>, access: Access, source: Source) {
        let paths = &self.compiled.paths;
        let Target { path, has_wildcards, .. } = target;
        if path.len() > MAX_PATH_BYTES || path.contains('\0') {
            if access != Access::Mention {
                self.deny(None, || format!("{} cannot be the name of a file", quoted(path)));
            }
            return;
        }
        // Only a rule can object to a listing, so with none the disk is spared.
        let has_read_rules = [&self.compiled.deny, &self.compiled.ask].iter().any(|it| !it.reads.is_empty());
        if access == Access::List && !has_read_rules && !self.compiled.block_reads_outside {
            return;
        }
        let base = target.base.unwrap_or(NOWHERE);
        let named = paths.normal(base, path);
        let mut is_certain = target.is_certain && (target.base.is_some() || paths.is_absolute(path));
        let mut real = Vec::new();
        if paths.follows_links() {
            // The system follows a link before `..`, but many hosts remove `..` first.
            let tidied = path.contains("..").then(|| paths.real("/", &named));
            for resolved in [Some(paths.real(base, path)), tidied].into_iter().flatten() {
                is_certain &= resolved.is_some();
                real.extend(resolved);
            }
            real.dedup();
            if real == [named.as_str()] {
                real.clear();
            }
        }
        self.hear_place(&Place { named: &named, real: &real, has_wildcards, is_certain }, access, source);
        if has_wildcards && is_certain && access != Access::List {
            let pattern = real.first().unwrap_or(&named);
            for found in paths.matches_on_disk(pattern, &mut self.disk_budget).unwrap_or_default() {
                let access = if access.writes() { access } else { Access::Mention };
                self.hear_path(Target { path: &found, has_wildcards: false, ..target }, access, source);
            }
        }
    }

    /// A write whose target cannot be found counts as outside the workspace.
    pub fn hear_unknown_write(&mut self, what: &str) {
        let compiled = self.compiled;
        self.footprint.may_change = true;
        let is_restricted = [&compiled.deny, &compiled.ask].iter().any(|rules| !rules.writes.is_empty());
        if let Some(mode) = self.read_only_mode() {
            self.deny(None, || format!("{mode} is read-only, and the call writes {what}"));
        } else if compiled.block_writes_outside {
            self.deny(None, || {
                format!("{what} cannot be found, and writes outside the workspace are blocked")
            });
        } else if let Some(rule) = self.tool_allowed.filter(|_| !is_restricted) {
            self.allow_by(rule, || format!("writing {what}"));
        } else if self.has_full_access() && !is_restricted {
            self.plain_reason = "The danger-full-access preset allows every write.";
        } else {
            let clause = || format!("{what} cannot be found, so it counts as outside the workspace");
            self.ask(None, clause, || Grant::WholeCall);
        }
        self.needs(SandboxMode::WorkspaceWrite);
    }

    fn hear_place(&mut self, place: &Place<'_>, access: Access, source: Source) {
        let compiled = self.compiled;
        let paths = &compiled.paths;
        let shown = paths.in_workspace(place.named).map_or_else(|| paths.native(place.named), Into::into);
        let shown = if shown.is_empty() { "." } else { below(NOWHERE, &shown).unwrap_or(&shown) };
        let verb = if access.writes() { "writing" } else { "reading" };
        let part = || match place.real.first() {
            Some(real) if paths.in_workspace(real) != Some(shown) => {
                format!("{verb} {}, which leads to {}", quoted(shown), quoted(&paths.native(real)))
            }
            _ => format!("{verb} {}", quoted(shown)),
        };
        self.record(shown, place, access);

        if let Some(rule) = self.restricting(&compiled.deny, place, access) {
            return self.deny_by(rule, part);
        }
        if self.is_plan_file(place) && access != Access::WriteTree {
            self.plain_reason = "The plan file may be read and written.";
            if access.writes() {
                self.footprint.writes_plan_file = true;
                self.needs(SandboxMode::WorkspaceWrite);
            }
            return;
        }
        self.footprint.may_change |= access.writes();
        if let Some(mode) = self.read_only_mode().filter(|_| access.writes()) {
            // A program that is denied for what it does needs no second reason.
            if source != Source::Program || !self.is_denied() {
                self.deny(None, || format!("{mode} is read-only, which rules out {}", part()));
            }
            return;
        }
        let blocks_outside =
            if access.writes() { compiled.block_writes_outside } else { compiled.block_reads_outside };
        if blocks_outside && access != Access::Mention && !self.is_inside(place) {
            return self.deny(None, || format!("the config blocks {}, outside the workspace", part()));
        }
        let grant = || place.grant(access, self.compiled);
        if let Some(rule) = self.restricting(&compiled.ask, place, access) {
            let grant = grant();
            self.ask_by(rule, part, || grant);
        }
        let concern = self.concern(place, access, source);
        if source == Source::Tool && concern.is_some() {
            self.needs(SandboxMode::DangerFullAccess);
        }
        if access.writes() {
            self.plain_reason = match self.has_full_access() {
                true => "The danger-full-access preset allows every write.",
                false => "The workspace-write preset allows writes in the workspace.",
            };
        }
        let needs_leave = access.writes()
            && matches!(source, Source::Tool | Source::Redirect)
            && self.situation.sandbox == SandboxMode::ReadOnly;
        let Some(concern) = concern.or(needs_leave.then_some(Concern::ReadOnlyPreset)) else { return };
        if access.writes() {
            self.needs(SandboxMode::WorkspaceWrite);
        }
        match self.allowing(place, access, source, concern) {
            Some(rule) => self.allow_by(rule, part),
            None => {
                self.ask(None, || format!("{} {}", part(), concern.why()), || place.grant(access, compiled))
            }
        }
    }

    /// Why the preset alone does not allow this.
    fn concern(&self, place: &Place<'_>, access: Access, source: Source) -> Option<Concern> {
        let guarded = &self.compiled.guarded;
        if self.has_full_access() || access == Access::List || source == Source::ExactlyAllowed {
            return None;
        }
        // A search through the project is how agents work, so only wider ones count as reading its secrets.
        let holds_secrets = |key: Key<'_>| {
            let home = self.compiled.paths.home.as_deref().map(|home| self.compiled.paths.key(home));
            let is_wide = key.tail.len() == key.whole.len()
                || home.is_some_and(|home| below(key.whole, &home).is_some());
            is_wide && guarded.secrets.find_inside(key.whole).is_some()
        };
        let holds_protected = |key: Key<'_>| {
            key.tail.is_empty()
                || guarded.protected.find_inside(key.whole).is_some()
                || self.gate.session_keys().any(|file| below(key.whole, file).is_some())
        };
        if self.any(place, |key| guarded.is_secret(key)) {
            Some(Concern::Secret)
        } else if access == Access::ReadTree && self.any(place, holds_secrets) {
            Some(Concern::HoldsSecrets)
        } else if !access.writes() {
            None
        } else if self.any(place, |key| {
            self.gate.protects(key) || (access == Access::WriteTree && holds_protected(key))
        }) {
            Some(Concern::Protected)
        } else if !place.is_certain {
            Some(Concern::Unknown)
        } else {
            (!self.is_inside(place)).then_some(Concern::Outside)
        }
    }

    /// The deny or ask rule that covers any spelling. What may not be read may not be written either.
    fn restricting(&self, rules: &'a Rules, place: &Place<'_>, access: Access) -> Option<&'a str> {
        let find = |set: &'a PathSet<PathRule>, takes_blanket: bool| {
            if set.is_empty() {
                return None;
            }
            let found = self.find(place, |key| {
                let inside = || (access == Access::WriteTree).then(|| set.find_inside(key.whole)).flatten();
                match key.has_wildcards || takes_blanket {
                    true => key.find_in(set),
                    false => set.find(key.whole, key.tail, |rule| !rule.is_blanket),
                }
                .or_else(inside)
            });
            found.filter(|rule| takes_blanket || !rule.is_blanket).map(|rule| rule.text.as_str())
        };
        let written = if access.writes() { find(&rules.writes, true) } else { None };
        written.or_else(|| find(&rules.reads, matches!(access, Access::Read | Access::ReadTree)))
    }

    /// The allow rule that covers every place that the path really leads to.
    fn allowing(
        &self,
        place: &Place<'_>,
        access: Access,
        source: Source,
        concern: Concern,
    ) -> Option<&'a str> {
        let (paths, allow) = (&self.compiled.paths, &self.compiled.allow);
        let is_guarded = matches!(concern, Concern::Secret | Concern::HoldsSecrets | Concern::Protected);
        if source == Source::Tool && !is_guarded && self.tool_allowed.is_some() {
            return self.tool_allowed;
        }
        let set = if access.writes() { &allow.writes } else { &allow.reads };
        let mut found = None;
        for path in place.destinations() {
            let whole = paths.key(path);
            // A floating allow rule stays in the workspace.
            let tail = paths.in_workspace(&whole).unwrap_or_default();
            found = Some(set.find(&whole, tail, |rule| rule.names_guarded || !is_guarded)?);
        }
        found.filter(|_| place.is_certain).map(|rule| rule.text.as_str())
    }

    fn is_inside(&self, place: &Place<'_>) -> bool {
        let (paths, guarded) = (&self.compiled.paths, &self.compiled.guarded);
        // `.*` can stand for `..` in older shells.
        let may_climb = place.has_wildcards
            && components(place.named).any(|name| crate::paths::glob::shell_matches(name, ".."));
        place.is_certain
            && !may_climb
            && place.destinations().all(|path| guarded.is_writable(Key::new(&paths.key(path), paths, false)))
    }

    /// It must really be there: a link in the plan file's place is no way to write elsewhere.
    fn is_plan_file(&self, place: &Place<'_>) -> bool {
        let paths = &self.compiled.paths;
        let ends_alike = |plan: &&str| {
            let ending = &plan.as_bytes()[plan.len().saturating_sub(3)..];
            place
                .destinations()
                .all(|path| path.as_bytes()[path.len().saturating_sub(3)..].eq_ignore_ascii_case(ending))
        };
        let plan =
            self.situation.plan_file.filter(ends_alike).filter(|_| place.is_certain && !place.has_wildcards);
        let plan = plan.and_then(|plan| paths.undiverted(&paths.normal(&paths.workspace, plan)));
        plan.is_some_and(|plan| place.destinations().all(|path| paths.key(path) == paths.key(&plan)))
    }

    fn find<T>(&self, place: &Place<'_>, test: impl Fn(Key<'_>) -> Option<T>) -> Option<T> {
        let paths = &self.compiled.paths;
        let mut spellings = [place.named].into_iter().chain(place.real.iter().map(String::as_str));
        spellings.find_map(|path| test(Key::new(&paths.key(path), paths, place.has_wildcards)))
    }

    fn any(&self, place: &Place<'_>, test: impl Fn(Key<'_>) -> bool) -> bool {
        self.find(place, |key| test(key).then_some(())).is_some()
    }

    fn record(&mut self, shown: &str, place: &Place<'_>, access: Access) {
        let list = match access {
            Access::Read => &mut self.footprint.reads,
            Access::Write | Access::WriteTree => &mut self.footprint.writes,
            Access::List | Access::Mention | Access::ReadTree => return,
        };
        let is_one_file = place.is_certain && !place.has_wildcards;
        if is_one_file && list.len() < MAX_FOOTPRINT && !list.iter().any(|known| known == shown) {
            list.push(shown.into());
        }
    }
}

impl Place<'_> {
    fn destinations(&self) -> impl Iterator<Item = &str> {
        self.real.iter().map(String::as_str).chain(self.real.is_empty().then_some(self.named))
    }

    fn grant(&self, access: Access, compiled: &super::Compiled) -> Grant {
        let path = self.real.first().map_or(self.named, String::as_str);
        if !self.is_certain || self.real.len() > 1 || crate::paths::glob::has_wildcard(path) {
            return Grant::WholeCall;
        }
        let tool = if access.writes() { "Edit" } else { "Read" };
        let tree = if matches!(access, Access::ReadTree | Access::WriteTree) { "/**" } else { "" };
        Grant::Rule(match compiled.paths.in_workspace(path) {
            Some("") => format!("{tool}(.{tree})"),
            Some(inside) => format!("{tool}(./{inside}{tree})"),
            None => format!("{tool}(/{}{tree})", path.trim_end_matches('/')),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Concern {
    Secret,
    HoldsSecrets,
    Protected,
    Unknown,
    Outside,
    ReadOnlyPreset,
}

impl Concern {
    fn why(self) -> &'static str {
        match self {
            Self::Secret => "needs approval, since it may hold a secret",
            Self::HoldsSecrets => "needs approval, since there are secrets below it",
            Self::Protected => "needs approval, since the path is protected",
            Self::Unknown => "needs approval, since it cannot be shown to be in the workspace",
            Self::Outside => "needs approval, since it is outside the workspace",
            Self::ReadOnlyPreset => "needs approval under the read-only preset",
        }
    }
}
