//! A tool call as a whole, and the parts that its arguments name.

use serde_json::Value;

use super::files::{Source, Target};
use super::hearing::{Grant, Hearing, quoted};
use super::{Restriction, Subject};
use crate::args::Args;
use crate::paths::glob;
use crate::rules::{ToolCall, host_of};
use crate::shell::{Access, expand_braces};
use crate::{SandboxMode, Tool, ToolKind};

/// How the lines of a patch that name a file begin, in OpenAI's `apply_patch`.
const PATCH_HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

const SEARCH_KEYS: [&str; 3] = ["pattern", "regex", "query"];

fn is_path_key(key: &str) -> bool {
    matches!(
        key,
        "path"
            | "file_path"
            | "filePath"
            | "filepath"
            | "file"
            | "filename"
            | "file_name"
            | "target_file"
            | "absolute_path"
            | "notebook_path"
            | "paths"
            | "files"
            | "file_paths"
            | "dir_path"
            | "directory"
            | "source"
            | "destination"
            | "source_path"
            | "destination_path"
            | "old_path"
            | "new_path"
    )
}

pub(super) fn is_cwd_key(key: &str, tool: &Tool) -> bool {
    matches!(key, "cwd" | "workdir" | "working_directory" | "working_dir")
        || tool.cwd_key.as_deref() == Some(key)
}

impl<'a> Hearing<'a> {
    pub fn hear(&mut self) {
        let (name, args, tool) = match self.subject {
            Subject::Tool { name, args } => (name, Some(args), self.compiled.tools.get(name)),
            Subject::Command(_) => ("Bash", None, None),
        };
        let kind = if args.is_some() { tool.map(|tool| tool.kind) } else { Some(ToolKind::Shell) };
        let reaches_out = matches!(kind, None | Some(ToolKind::Network));
        let url = args.filter(|_| reaches_out).and_then(|args| args.get("url")?.as_str());
        let call = ToolCall { name, kind, args, url };
        self.hear_tool_rules(&call);
        if self.situation.restriction == Restriction::Directing
            && !matches!(kind, Some(ToolKind::Read | ToolKind::Delegate))
        {
            return self.deny(None, || {
                format!("vibe mode leaves {} to subagents: only read and delegate tools run", quoted(name))
            });
        }
        match (self.subject, tool) {
            (Subject::Command(command), _) => self.hear_command(command),
            (Subject::Tool { args, .. }, Some(tool)) => match tool.kind {
                ToolKind::Shell => self.hear_shell_tool(name, tool, args),
                ToolKind::Read | ToolKind::Write => self.hear_file_tool(name, tool, args),
                ToolKind::Network | ToolKind::Delegate => self.hear_other_tool(&call),
            },
            (Subject::Tool { .. }, None) => self.hear_other_tool(&call),
        }
    }

    fn hear_tool_rules(&mut self, call: &ToolCall<'_>) {
        let compiled = self.compiled;
        let part = || format!("the tool {}", quoted(call.name));
        if let Some(rule) = compiled.deny.tools.find(call) {
            self.deny_by(rule, part);
        } else if let Some(rule) = compiled.ask.tools.find(call) {
            self.ask_by(rule, part, || Grant::WholeCall);
        }
        self.tool_allowed = compiled.allow.tools.find(call);
        let Some(url) = call.url else { return };
        let Some(host) = host_of(url) else {
            if compiled.deny.tools.has_domains() || compiled.ask.tools.has_domains() {
                let clause = || format!("the host of {} is unclear, and rules restrict hosts", quoted(url));
                self.ask(None, clause, || Grant::WholeCall);
            }
            return;
        };
        if let Some(rule) = compiled.deny.tools.for_host(&host) {
            self.deny_by(rule, || quoted(&host));
        } else if let Some(rule) = compiled.ask.tools.for_host(&host) {
            self.ask_by(rule, || quoted(&host), || Grant::WholeCall);
        } else if call.kind.is_some() || call.name == "WebFetch" {
            self.tool_allowed = self.tool_allowed.or_else(|| compiled.allow.tools.for_host(&host));
        }
    }

    /// A network tool, a delegating tool or an undeclared one.
    fn hear_other_tool(&mut self, call: &ToolCall<'_>) {
        let name = || quoted(call.name);
        let delegates = call.kind == Some(ToolKind::Delegate);
        let does = match call.kind {
            Some(ToolKind::Delegate) => "starts a subagent",
            Some(_) => "uses the network",
            None => "is not a declared tool",
        };
        self.footprint.may_change = true;
        // A subagent's own calls come to the gate.
        for (key, value) in call.args.iter().flat_map(|args| &args.0).filter(|_| !delegates) {
            let file_url = value.as_str().and_then(|url| url.strip_prefix("file://"));
            let path = file_url.or(value.as_str().filter(|_| is_path_key(key)));
            path.into_iter().for_each(|path| self.hear_tool_path(None, path, Access::Mention));
        }
        if let Some(mode) = self.read_only_mode().filter(|_| !delegates) {
            self.ask_once(|| format!("{} {does}, so {mode} cannot tell that it only reads", name()));
        } else if let Some(rule) = self.tool_allowed {
            self.allow_by(rule, || format!("the tool {}", name()));
        } else if self.has_full_access() {
            self.plain_reason = "The danger-full-access preset allows every call.";
        } else {
            self.ask(None, || format!("{} {does}, and no rule allows it", name()), || tool_grant(call));
        }
    }

    fn hear_file_tool(&mut self, name: &str, tool: &Tool, args: &Args) {
        let writes = tool.kind == ToolKind::Write;
        let (mut cwd, mut searches, mut filter) = (None, false, None);
        for (key, value) in &args.0 {
            match key.as_str() {
                key if SEARCH_KEYS.contains(&key) => searches = true,
                "glob" | "include" => filter = value.as_str(),
                key if is_cwd_key(key, tool) => cwd = value.as_str(),
                _ => {}
            }
        }
        let access = match (writes, searches) {
            (true, _) => Access::Write,
            (false, true) => Access::ReadTree,
            (false, false) => Access::Read,
        };
        let mut found = false;
        for (key, value) in &args.0 {
            each_path(key, value, tool, 0, &mut |path| {
                found = true;
                self.hear_tool_path(cwd, path, access);
            });
        }
        for pattern in filter.filter(|_| !writes).and_then(expand_braces).unwrap_or_default() {
            let base = Some(self.compiled.paths.workspace.as_str());
            let has_wildcards = glob::has_wildcard(&pattern);
            let target = Target { base, path: &pattern, has_wildcards, is_certain: true };
            self.hear_path(target, Access::Mention, Source::Tool);
        }
        if writes && !found {
            self.hear_unknown_write(&format!("the file that {} names", quoted(name)));
        } else if !found {
            cwd.into_iter().for_each(|cwd| self.hear_tool_path(None, cwd, access));
            // The path may be under a key that is not known.
            let is_search = |key: &str| SEARCH_KEYS.contains(&key) || is_cwd_key(key, tool);
            for (_, value) in args.0.iter().filter(|(key, _)| !is_search(key)) {
                self.hear_mentions(cwd, value);
            }
        }
        if let Some(rule) = self.tool_allowed.filter(|_| !writes) {
            self.allow_by(rule, || format!("the tool {}", quoted(name)));
        }
        if !writes && self.read_only_mode().is_some() && self.sandbox == self.situation.sandbox {
            self.sandbox = SandboxMode::ReadOnly;
        }
    }

    /// Takes each text in a value for what may be a path. The JSON reader limits the depth.
    fn hear_mentions(&mut self, cwd: Option<&str>, value: &Value) {
        match value {
            Value::String(text) => {
                self.hear_tool_path(cwd, text.strip_prefix("file://").unwrap_or(text), Access::Mention);
            }
            Value::Array(items) => items.iter().for_each(|item| self.hear_mentions(cwd, item)),
            Value::Object(fields) => fields.values().for_each(|item| self.hear_mentions(cwd, item)),
            _ => {}
        }
    }

    /// Hosts differ on whether they expand `~` and trim spaces, so a path counts in each reading.
    fn hear_tool_path(&mut self, cwd: Option<&str>, path: &str, access: Access) {
        let paths = &self.compiled.paths;
        let cwd = cwd.map(|cwd| paths.normal(&paths.workspace, &paths.with_home(cwd)));
        let base = Some(cwd.as_deref().unwrap_or(&paths.workspace));
        let expanded = paths.with_home(path.trim());
        let has_wildcards = !access.writes() && expanded.bytes().any(|byte| byte == b'*');
        let target = Target { base, path: &expanded, has_wildcards, is_certain: !expanded.starts_with('~') };
        self.hear_path(target, access, Source::Tool);
        if path.trim().len() < path.len() {
            self.hear_path(Target { path, ..target }, access, Source::Tool);
        }
    }
}

/// Finds the paths in an argument, also in a list of edits or in a patch.
fn each_path(key: &str, value: &Value, tool: &Tool, depth: usize, found: &mut dyn FnMut(&str)) {
    match value {
        Value::String(text) if is_path_key(key) || tool.path_keys.iter().any(|known| known == key) => {
            Some(text).filter(|text| !text.trim().is_empty()).into_iter().for_each(|text| found(text));
        }
        Value::String(text)
            if matches!(key, "patch" | "input" | "patchText") && tool.kind == ToolKind::Write =>
        {
            for line in text.lines().map(str::trim) {
                let path = PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header));
                path.into_iter().for_each(|path| found(path.trim()));
            }
        }
        Value::Array(items) if depth < 4 => {
            items.iter().for_each(|item| each_path(key, item, tool, depth + 1, found));
        }
        // For a write, only the items of a list: an object elsewhere is content, such as the JSON to be written.
        Value::Object(fields)
            if (depth == 1 && key != "content") || (tool.kind == ToolKind::Read && depth < 4) =>
        {
            fields.iter().for_each(|(key, item)| each_path(key, item, tool, depth + 1, found));
        }
        _ => {}
    }
}

fn tool_grant(call: &ToolCall<'_>) -> Grant {
    let is_plain = call.name.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter));
    match call.url.filter(|_| call.kind.is_some()).map(host_of) {
        Some(Some(host)) if is_plain => Grant::Rule(format!("{}(domain:{host})", call.name)),
        None if is_plain => Grant::Rule(call.name.into()),
        _ => Grant::WholeCall,
    }
}
