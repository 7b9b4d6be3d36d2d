//! What a generated Application among the inputs tells about its row, when the generator needs a
//! cluster or a service and the rendering therefore has unknown marks.

use serde_json::Value;
use tagwright_guest::Problem;
use tagwright_template::unknown;

use super::generated::Memo;
use super::generators::{Generators, Recipe};
use super::inputs::Inputs;
use super::render::{Templates, own_template};
use super::set::Set;
use super::tree;

/// What tells rows of one name pattern apart.
const TELLING: [&str; 3] = ["/metadata/name", "/metadata/labels", "/spec/destination"];

/// The row that an Application came from.
pub(super) struct Identified {
    /// None: not even the template is known.
    pub(super) memo: Option<Memo>,
    /// Why only the template's literals can be traced.
    pub(super) doubt: Option<String>,
}

pub(super) fn identify(set: &Set, live: &Value) -> Result<Identified, Problem> {
    let mut inputs = Inputs::default();
    let name = tree::text(live, "/metadata/name");
    let (mut named, mut has_own_templates, mut doubt) = (Vec::new(), false, None);
    for (generator, rows) in (Generators { set, inputs: &mut inputs }).all()?.into_iter().enumerate() {
        let own = own_template(set, &mut inputs, generator)?;
        has_own_templates |= own.is_some();
        let templates = Templates::read(set, &mut inputs, own.as_deref())?;
        let pattern = templates.raw("/metadata/name");
        for row in rows.map_err(|problem| doubt = Some(problem.message)).unwrap_or_default() {
            let rendered = set.syntax.string(tree::text(&pattern, ""), &row.parameters.clone().into());
            if rendered.ok().is_none_or(|rendered| fits(&rendered, name)) {
                let json = templates.render(row.parameters, "").node.json;
                named.push((Memo { template: own.clone(), recipe: row.recipe }, json));
            }
        }
    }
    if named.len() > 1 {
        named.retain(|(_, json)| telling(json).all(|(at, pattern)| fits(pattern, tree::text(live, &at))));
        // A row that states more of what the Application shows is the more specific match.
        let marks = |json| telling(json).filter(|(_, text)| unknown::first(text).is_some()).count();
        let counts: Vec<_> = named.iter().map(|(_, json)| marks(json)).collect();
        let mut fewest = counts.iter().map(|count| Some(count) == counts.iter().min());
        named.retain(|_| fewest.next() == Some(true));
    }
    Ok(match (named.pop(), named.is_empty()) {
        (Some((memo, _)), true) if doubt.is_none() || memo.recipe.opaque_generator().is_none() => {
            Identified { memo: Some(memo), doubt: None }
        }
        _ => Identified {
            memo: (!has_own_templates).then_some(Memo { template: None, recipe: Recipe::Unknown }),
            doubt: doubt.or_else(|| Some("no single row of its generators fits the Application".to_owned())),
        },
    })
}

fn telling(json: &Value) -> impl Iterator<Item = (String, &str)> {
    TELLING.into_iter().flat_map(|part| {
        let leaves = json.pointer(part).map(tree::leaves).unwrap_or_default();
        leaves.into_iter().filter_map(move |(at, value)| Some((format!("{part}{at}"), value.as_str()?)))
    })
}

/// A rendering with its unknown parts taken from the live Application.
pub(super) fn complete(rendered: &Value, live: &Value) -> Value {
    match (rendered, live) {
        (Value::String(pattern), Value::String(text)) => complete_text(pattern, text).into(),
        (Value::Array(items), _) => {
            items.iter().enumerate().map(|(index, item)| complete(item, &live[index])).collect()
        }
        (Value::Object(entries), _) => {
            let entry = |(key, value): (&String, &Value)| {
                let mut live_keys = live.as_object().into_iter().flat_map(|live| live.keys());
                let is_it = |live_key: &&String| !entries.contains_key(*live_key) && fits(key, live_key);
                let key = unknown::first(key).and_then(|_| live_keys.find(is_it)).unwrap_or(key);
                (key.clone(), complete(value, &live[key]))
            };
            Value::Object(entries.iter().map(entry).collect())
        }
        // Argo CD drops a field that rendered empty.
        (Value::String(pattern), Value::Null) if unknown::first(pattern).is_some() && fits(pattern, "") => {
            "".into()
        }
        _ => rendered.clone(),
    }
}

/// The live text lags when the owner has just been edited, so the known parts must come from the pattern.
fn complete_text(pattern: &str, live: &str) -> String {
    if unknown::first(pattern).is_none() {
        return pattern.to_owned();
    }
    if fits(pattern, live) {
        return live.to_owned();
    }
    if !pattern.contains('\n') {
        return complete_line(pattern, live).unwrap_or_else(|| live.to_owned());
    }
    let live_lines: Vec<_> = live.split('\n').collect();
    let line = |(index, line): (usize, &str)| {
        let mut candidates = live_lines.get(index).into_iter().chain(&live_lines);
        let completed =
            unknown::first(line).and_then(|_| candidates.find_map(|live| complete_line(line, live)));
        completed.unwrap_or_else(|| line.to_owned())
    };
    pattern.split('\n').enumerate().map(line).collect::<Vec<_>>().join("\n")
}

/// Fills in a line's marks from the live line. If the live line differs from the pattern only in the image's
/// version, the result has the pattern's version. None: the two do not match.
fn complete_line(pattern: &str, live: &str) -> Option<String> {
    if fits(pattern, live) {
        return Some(live.to_owned());
    }
    fn at_version(text: &str) -> Option<(&str, &str)> {
        let name_ends = text.rfind('/')?;
        text.split_at_checked(name_ends + text.get(name_ends..)?.find(':')?)
    }
    let ((name, version), (live_name, _)) = (at_version(pattern)?, at_version(live)?);
    (fits(name, live_name) && unknown::first(version).is_none()).then(|| [live_name, version].concat())
}

/// Whether some text in place of each mark makes the pattern equal to `text`.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, _, mut pattern)) = unknown::split(pattern) else { return pattern == text };
    let mut rest = text.strip_prefix(start);
    while let Some((between, _, after)) = unknown::split(pattern) {
        rest = rest.and_then(|rest| rest.split_once(between)).map(|(_, rest)| rest);
        pattern = after;
    }
    rest.is_some_and(|rest| rest.ends_with(pattern))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_parts_come_from_the_live_text_and_known_ones_from_the_template() {
        for (pattern, live, want) in [
            ("1.2", "1.0", "1.2"),
            ("shop-⟦name⟧", "shop-east", "shop-east"),
            ("⟦registry⟧/api:1.2", "r.example:5000/api:1.0", "r.example:5000/api:1.2"),
            ("zone: ⟦name⟧\ntag: 1.2\n", "zone: east\ntag: 1.0\n", "zone: east\ntag: 1.2\n"),
            (
                "a:\n  t: ⟦a⟧\nb:\n  t: ⟦b⟧\nc: 2",
                "a:\n  t: x\nb:\n  t: y\nc: 1",
                "a:\n  t: x\nb:\n  t: y\nc: 2",
            ),
            ("new: ⟦name⟧\ntag: 1.2", "tag: 1.0", "new: ⟦name⟧\ntag: 1.2"),
        ] {
            assert_eq!(complete_text(pattern, live), want);
        }
    }
}
