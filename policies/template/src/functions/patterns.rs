//! Sprig's regular expressions.

use regex_lite::{NoExpand, Regex};
use tagwright_guest::syntax::pattern::{NAMESAKE, from_go};

use super::{CallResult, Failure, count, room_for, string};
use crate::Value;

pub(super) fn call(name: &str, arguments: &[Value]) -> CallResult {
    let (Some(action), [pattern, text, rest @ ..]) = (name.strip_prefix("regex"), arguments) else {
        return Err(Failure::Unknown);
    };
    // This library lacks some of Go's classes, and cannot expand a name that two groups have.
    let pattern = Some(from_go(string(pattern)?)).filter(|it| !it.contains(&format!("{NAMESAKE}>")));
    let regex = pattern.and_then(|pattern| Regex::new(&pattern).ok()).ok_or(Failure::Unknown)?;
    let text = string(text)?;
    let at_most = |limit: &Value| count(limit).unwrap_or(usize::MAX);
    Ok(match (action, rest) {
        ("Match", []) => regex.is_match(text).into(),
        ("Find", []) => regex.find(text).map_or("", |found| found.as_str()).into(),
        ("FindAll", [limit]) => {
            regex.find_iter(text).take(at_most(limit)).map(|found| found.as_str()).collect()
        }
        ("Split", [limit]) if !regex.is_match("") => regex.splitn(text, at_most(limit)).collect(),
        ("ReplaceAll" | "ReplaceAllLiteral", [replacement]) => {
            let replacement = string(replacement)?;
            room_for(replacement.len(), text.len())?;
            if action == "ReplaceAll" {
                regex.replace_all(text, replacement).as_ref().into()
            } else {
                regex.replace_all(text, NoExpand(replacement)).as_ref().into()
            }
        }
        _ => return Err(Failure::Unknown),
    })
}
