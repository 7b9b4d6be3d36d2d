//! Which tags a strategy is offered, and what it orders them by.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use regex::bytes::{Regex, RegexBuilder};
use tagwright_syntax::glob::Glob;
use tagwright_syntax::pattern::{NAMESAKE, from_go};

use super::values;

/// Of a pattern's text, and of what it compiles to.
const PATTERN_BYTES: usize = 16 << 10;
const COMPILED_BYTES: usize = 4 << 20;

#[derive(Clone, Default)]
pub(crate) struct Filter {
    pub(super) allow: Option<Regex>,
    /// From a constraint that the strategy does not read.
    pub(super) only: Option<Glob>,
    pub(super) ignore: Vec<Glob>,
    pub(super) exclude: Vec<Regex>,
    pub(super) extract: Option<String>,
    /// Whether the tags are a chart's versions, which may hold a `+`.
    pub(crate) is_for_chart: bool,
}

/// The patterns of a run, each compiled once: one rule is often stamped on thousands of resources.
#[derive(Default)]
pub(crate) struct Patterns(Mutex<HashMap<String, Result<Regex, String>>>);

impl Filter {
    /// Why a tag is not offered. None: it is.
    pub(crate) fn rejects(&self, tag: &str) -> Option<&'static str> {
        if is_attachment(tag) {
            Some("a signature or attestation")
        } else if self.ignore.iter().any(|glob| glob.matches(tag)) {
            Some("matches ignore-tags")
        } else if self.exclude.iter().any(|pattern| pattern.is_match(tag.as_bytes())) {
            Some("matches exclusionList")
        } else if self.allow.as_ref().is_some_and(|allow| !allow.is_match(tag.as_bytes())) {
            Some("does not match allow-tags")
        } else if self.only.as_ref().is_some_and(|glob| !glob.matches(tag)) {
            Some("does not match the constraint")
        } else {
            None
        }
    }

    /// The patterns of `exclude`, a line each. No setting shows them.
    pub(crate) fn exclusions(&self) -> String {
        self.exclude.iter().flat_map(|pattern| [pattern.as_str(), "\n"]).collect()
    }

    pub(crate) fn has_glob(&self) -> bool {
        self.only.is_some()
    }

    pub(crate) fn extracts(&self) -> bool {
        self.extract.is_some()
    }

    /// What to order a tag by. None: `extract` does not match it.
    pub(crate) fn key(&self, tag: &str) -> Option<String> {
        let (Some(template), Some(allow)) = (&self.extract, &self.allow) else { return Some(tag.to_owned()) };
        let (captures, mut template, mut key) =
            (allow.captures(tag.as_bytes())?, template.clone(), Vec::new());
        // Of groups with one name, Go expands the first that took part.
        for namesake in allow.capture_names().flatten().filter(|name| name.ends_with(NAMESAKE)) {
            let name = namesake.trim_end_matches(NAMESAKE);
            if captures.name(name).is_none() && captures.name(namesake).is_some() {
                template = template.replace(&format!("${{{name}}}"), &format!("${{{namesake}}}"));
            }
        }
        captures.expand(template.as_bytes(), &mut key);
        String::from_utf8(key).ok()
    }

    /// Checks that a template names only groups that `allow` has: any other would silently be empty.
    /// The result has braces around each.
    pub(super) fn template(&self, template: &str) -> Result<String, String> {
        let allow = self.allow.as_ref().ok_or("it needs an `allow-tags` of the form `regexp:PATTERN`")?;
        let unescaped = template.replace("$$", "");
        let groups: Vec<_> = unescaped.split('$').skip(1).map(group_name).collect();
        let exists = |group: &&str| match group.parse::<usize>() {
            Ok(number) => number < allow.captures_len(),
            Err(_) => allow.capture_names().flatten().any(|name| name == *group),
        };
        match groups.iter().find(|group| !exists(group)) {
            Some(group) => {
                Err(format!("`allow-tags` has no group `{group}`; before a letter or `_`, write `${{1}}`"))
            }
            None if groups.is_empty() || template.len() > 256 || template.contains('\n') => {
                Err("write one short line that names a group of `allow-tags`, such as `$1`".to_owned())
            }
            None => Ok(template.split("$$").map(with_braces).collect::<Vec<_>>().join("$$")),
        }
    }
}

impl Patterns {
    pub(super) fn regex(&self, pattern: &str) -> Result<Regex, String> {
        let mut compiled = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        compiled.entry(pattern.to_owned()).or_insert_with(|| compile(pattern)).clone()
    }

    /// An `allow-tags` value. None: it allows any tag.
    pub(super) fn allow(&self, text: &str) -> Result<Option<Regex>, String> {
        match text.split_once(':') {
            None if text.eq_ignore_ascii_case("any") => Ok(None),
            Some((keyword, pattern)) if keyword.eq_ignore_ascii_case("regexp") => {
                self.regex(pattern).map(Some)
            }
            _ => Err(format!("write `any`, or a pattern with its prefix: `regexp:{text}`")),
        }
    }
}

pub(super) fn ignore(text: &str) -> Result<Vec<Glob>, String> {
    if text.len() > PATTERN_BYTES {
        return Err(format!("keep it under {PATTERN_BYTES} bytes"));
    }
    let glob = |pattern: &str| match pattern.strip_prefix("regexp:") {
        Some(_) => Err("it takes globs such as `*-rc*`; only `allow-tags` takes `regexp:`".to_owned()),
        None => Glob::new(pattern).map_err(|why| format!("`{pattern}` is no glob: {why}")),
    };
    values::list(text).map(glob).collect()
}

/// Tags are ASCII, and so are Go's classes; Unicode ones would take a hundred times longer to compile.
pub(super) fn compile(pattern: &str) -> Result<Regex, String> {
    if pattern.len() > PATTERN_BYTES {
        return Err(format!("keep the pattern under {PATTERN_BYTES} bytes"));
    }
    RegexBuilder::new(&from_go(pattern)).unicode(false).size_limit(COMPILED_BYTES).build().map_err(|error| {
        let error = error.to_string();
        format!("correct the pattern: {}", error.rsplit("error: ").next().unwrap_or_default())
    })
}

fn with_braces(template: &str) -> String {
    let mut pieces = template.split('$');
    let braced = |piece: &str| match piece.strip_prefix(group_name(piece)) {
        Some(rest) if !piece.starts_with('{') => format!("${{{}}}{rest}", group_name(piece)),
        _ => format!("${piece}"),
    };
    pieces.next().map(str::to_owned).into_iter().chain(pieces.map(braced)).collect()
}

/// The name at the start of what follows a `$`.
fn group_name(text: &str) -> &str {
    let mut parts = match text.strip_prefix('{') {
        Some(braced) => return braced.split_once('}').map_or(text, |(name, _)| name),
        None => text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'),
    };
    parts.next().unwrap_or_default()
}

/// `sha256-HEX`, perhaps with `.sig`, `.att` or `.sbom`.
fn is_attachment(tag: &str) -> bool {
    let hex = tag.strip_prefix("sha256-").and_then(|rest| rest.split('.').next());
    hex.is_some_and(|hex| !hex.is_empty() && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
