//! Rules on a tool's name or kind, a URL's domain, or a subagent's type.

use serde_json::Value;

use crate::ToolKind;
use crate::args::Args;
use crate::paths::{Trie, glob};

#[derive(Default)]
pub(crate) struct ToolRules {
    /// Each pattern, and the rule that it came from.
    names: Vec<(String, String)>,
    by_name: Trie,
    kinds: Vec<(ToolKind, String)>,
    domains: Vec<(String, String)>,
    /// By how the domain ends.
    by_domain: Trie,
    agents: Vec<(String, String)>,
}

pub(crate) struct ToolCall<'a> {
    pub name: &'a str,
    pub kind: Option<ToolKind>,
    pub args: Option<&'a Args>,
    pub url: Option<&'a str>,
}

impl ToolRules {
    pub fn insert_name(&mut self, rule: &str, name: &str) {
        // A server's name alone covers its tools.
        if name.strip_prefix("mcp__").is_some_and(|server| !server.contains("__") && !server.contains('*')) {
            self.insert_name(rule, &format!("{name}__*"));
        }
        self.by_name.insert(name.bytes().take_while(|byte| *byte != b'*'), self.names.len());
        self.names.push((name.into(), rule.into()));
    }

    pub fn insert_kind(&mut self, rule: &str, kind: ToolKind) {
        self.kinds.push((kind, rule.into()));
    }

    pub fn insert_agent(&mut self, rule: &str, pattern: &str) {
        self.agents.push((pattern.into(), rule.into()));
    }

    pub fn insert_domain(&mut self, rule: &str, pattern: &str) -> Result<(), String> {
        let domain = pattern.strip_prefix("domain:").map(|domain| domain.trim().trim_end_matches('.'));
        let domain = domain.filter(|domain| is_host(&domain.replace('*', "x")));
        let domain = domain.ok_or("can never match: write `domain:` and a host name")?.to_ascii_lowercase();
        self.by_domain.insert(domain.bytes().rev().take_while(|byte| *byte != b'*'), self.domains.len());
        self.domains.push((domain, rule.into()));
        Ok(())
    }

    /// The rule that covers the call as a whole.
    pub fn find(&self, call: &ToolCall<'_>) -> Option<&str> {
        if self.names.is_empty() && self.domains.is_empty() && self.agents.is_empty() {
            return None;
        }
        let of_kind = self.kinds.iter().find(|(kind, _)| Some(*kind) == call.kind);
        let general = of_kind.map(|(_, rule)| rule.as_str()).or_else(|| self.named(call.name));
        general.or_else(|| match call.kind {
            Some(ToolKind::Network) => {
                let name = call.name.to_ascii_lowercase();
                let alias = [("fetch", "WebFetch"), ("search", "WebSearch")].into_iter();
                alias.filter(|(word, _)| name.contains(word)).find_map(|(_, alias)| self.named(alias))
            }
            Some(ToolKind::Delegate) => self.for_agent(call.args?),
            _ => None,
        })
    }

    pub fn for_host(&self, host: &str) -> Option<&str> {
        let id =
            self.by_domain.find(host.bytes().rev(), |id| glob::stars_match(&self.domains[id].0, host))?;
        Some(&self.domains[id].1)
    }

    pub fn has_domains(&self) -> bool {
        !self.domains.is_empty()
    }

    fn named(&self, name: &str) -> Option<&str> {
        let id = self.by_name.find(name.bytes(), |id| glob::stars_match(&self.names[id].0, name))?;
        Some(&self.names[id].1)
    }

    /// `Agent(Explore)` names a type of subagent, and `Agent(model:opus)` any argument.
    fn for_agent(&self, args: &Args) -> Option<&str> {
        let has = |key: &str, pattern: &str| {
            args.get(key).and_then(Value::as_str).is_some_and(|value| glob::stars_match(pattern, value))
        };
        let found = self.agents.iter().find(|(pattern, _)| {
            ["subagent_type", "agent_type", "agent"].iter().any(|key| has(key, pattern))
                || pattern.split_once(':').is_some_and(|(key, pattern)| has(key, pattern))
        });
        found.map(|(_, rule)| rule.as_str())
    }
}

/// The host of a URL, where every URL parser would agree on it.
pub(crate) fn host_of(url: &str) -> Option<String> {
    let scheme_ends = url.find("://").filter(|at| url[..*at].bytes().all(|byte| byte.is_ascii_alphabetic()));
    let authority = url[scheme_ends.map_or(0, |at| at + 3)..].split(['/', '?', '#']).next()?;
    let (host, port) = authority.split_once(':').unwrap_or((authority, "0"));
    let host = host.trim_end_matches('.');
    (is_host(host) && port.parse::<u16>().is_ok()).then(|| host.to_ascii_lowercase())
}

fn is_host(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
}
