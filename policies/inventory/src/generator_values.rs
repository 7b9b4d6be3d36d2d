//! The versions of charts in the `values` of an ApplicationSet's generators, which stand in its own text even if
//! only Argo CD knows the rows.

use tagwright_guest::writer::Dependency;
use tagwright_layers::files::Part;

use crate::{application, chart_at, child};

/// Those that the template takes as a whole, with `{{values.KEY}}`, and for nothing else.
pub(crate) fn charts(set: &Part) -> Vec<Dependency> {
    let (template, maps) = (child(set, "/spec/template"), value_maps(set.items("/spec/generators")));
    let of_source = |source: Part| {
        let key = key_in(source.text("/targetRevision"))?;
        let uses = [&template.json, &set.json["spec"]["templatePatch"]].map(|it| it.to_string()).concat();
        let is_use = |(at, word): (usize, &str)| !uses[at + word.len()..].starts_with(char::is_alphanumeric);
        if uses.match_indices(&format!("values.{key}")).filter(|found| is_use(*found)).count() > 1 {
            return None;
        }
        let in_map = |map: &Part| {
            let [url, name] = ["/repoURL", "/chart"].map(|field| filled(source.text(field), map, &maps));
            chart_at(url?, name.filter(|it| !it.is_empty())?, &child(map, &format!("/{key}")))
        };
        Some(maps.iter().filter_map(in_map).collect::<Vec<_>>())
    };
    application::sources(&template).into_iter().filter_map(of_source).flatten().collect()
}

/// Those of some generators, and of the generators within them.
fn value_maps(generators: impl Iterator<Item = Part>) -> Vec<Part> {
    let mut maps = Vec::new();
    for generator in generators {
        for kind in generator.json.as_object().into_iter().flat_map(|kinds| kinds.keys()) {
            let body = child(&generator, &format!("/{kind}"));
            maps.push(child(&body, "/values"));
            maps.extend(value_maps(body.items("/generators").collect::<Vec<_>>().into_iter()));
        }
    }
    maps
}

/// A field's own text, or the value that it takes: that of one map, or else the only one among all.
fn filled<'a>(text: &'a str, own: &'a Part, all: &'a [Part]) -> Option<&'a str> {
    let value = match key_in(text).map(|key| format!("/{key}")) {
        None => text,
        Some(key) if !own.text(&key).is_empty() => own.text(&key),
        Some(key) => {
            let mut values = all.iter().map(|map| map.text(&key)).filter(|it| !it.is_empty());
            values.next().filter(|first| values.all(|other| other == *first))?
        }
    };
    (!value.contains("{{")).then_some(value)
}

/// The key in `{{values.KEY}}` or `{{ .values.KEY }}`.
fn key_in(text: &str) -> Option<&str> {
    let key = text
        .strip_prefix("{{")?
        .strip_suffix("}}")?
        .trim()
        .trim_start_matches('.')
        .strip_prefix("values.")?;
    key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_').then_some(key)
}
