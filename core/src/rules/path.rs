//! Path patterns: `//absolute`, `~/in/home`, `/in/the/workspace`, `in/the/workspace`, and a name at any depth.

use crate::paths::{PathPattern, Paths, below, components, glob};
use crate::shell::expand_braces;

const SYSTEM_FOLDERS: [&str; 9] = ["tmp", "etc", "home", "Users", "var", "usr", "opt", "root", "private"];

/// What a rule's pattern can mean. In Claude Code one leading slash means the project, yet people often mean
/// the root, so a rule that restricts covers both.
pub(super) fn readings(pattern: &str, paths: &Paths, restricts: bool) -> (Vec<String>, Option<String>) {
    if pattern.starts_with("//") {
        return (vec![pattern[1..].into()], None);
    }
    if !pattern.starts_with('/') {
        return (vec![pattern.into()], None);
    }
    let mut readings = vec![format!(".{pattern}")];
    if restricts || below(&paths.workspace, pattern).is_some() {
        readings.push(pattern.into());
        return (readings, None);
    }
    let looks_absolute = components(pattern).next().is_some_and(|first| SYSTEM_FOLDERS.contains(&first));
    let warning = format!("starts at the workspace: write `/{pattern}` to start at the root");
    (readings, looks_absolute.then_some(warning))
}

/// Compiles a pattern in which a leading slash means the root.
pub(crate) fn path_patterns(text: &str, paths: &Paths) -> Result<Vec<PathPattern>, String> {
    let home_at = |text: &'_ str| {
        ["$HOME", "${HOME}", "/$HOME"].iter().find_map(|name| below(name, text).map(str::to_owned))
    };
    let text = home_at(text).map_or_else(|| text.to_owned(), |rest| format!("~/{rest}"));
    if text.starts_with('!') {
        return Err("is negated, which no rule can be".into());
    }
    if text.starts_with('~') && paths.with_home(&text) == text {
        return Err("can never match: `~` needs the config's `home`, and a slash after it".into());
    }
    let names_variable = |rest: &str| rest.starts_with(|next: char| next == '{' || next.is_ascii_uppercase());
    if text.starts_with(['$', '%']) || text.split('$').skip(1).any(names_variable) {
        return Err("can never match: the only variable that is expanded is a leading `$HOME`".into());
    }
    let spellings = expand_braces(&text).ok_or("has too many alternatives in braces")?;
    let mut patterns = Vec::new();
    for text in spellings {
        let text = text.replace("\\[", "[").replace("\\]", "]").replace("\\ ", " ").replace('\\', "/");
        let name = text.trim_start_matches("**/").trim_end_matches('/');
        let is_folder = matches!(name, "" | "." | ".." | "~") || paths.is_absolute(&text);
        if !is_folder && (text.starts_with("**/") || !name.contains('/')) {
            patterns.push(PathPattern { base: None, rest: paths.key(name).into_owned() });
            continue;
        }
        let wild = text.find(glob::WILDCARDS);
        let (base, rest) =
            text.split_at(wild.map_or(text.len(), |at| text[..at].rfind('/').map_or(0, |at| at + 1)));
        let rest: Vec<&str> = components(rest).filter(|name| *name != ".").collect();
        if rest.contains(&"..") {
            return Err("can never match: it has `..` after a wildcard".into());
        }
        let rest = paths.key(&rest.join("/")).into_owned();
        let anchor = |base| PathPattern { base: Some(base), rest: rest.clone() };
        patterns.extend(paths.keys_of(base).into_iter().map(anchor));
    }
    Ok(patterns)
}
