//! How a scalar might have to change for a value that is rendered from it to change.

/// New texts for `source`, the likeliest first. Only rendering can tell whether one is right.
pub(crate) fn for_scalar(source: &str, old: &str, new: &str) -> Vec<String> {
    if old.is_empty() {
        return source.is_empty().then(|| new.to_owned()).into_iter().collect();
    }
    // The source is a part of the value, as in `v{{.tag}}`.
    let parts = old.match_indices(source).filter(|_| !source.is_empty()).filter_map(|(start, _)| {
        let (before, after) = (old.get(..start)?, old.get(start + source.len()..)?);
        new.strip_prefix(before)?.strip_suffix(after).filter(|part| !part.is_empty()).map(str::to_owned)
    });
    let mut proposals: Vec<_> = parts.collect();
    // The source holds the value, or all of it that differs.
    let is_version_end: fn(char) -> bool = |c| c == ':';
    for (old, new) in
        [(old, new), difference(old, new, is_version_end), difference(old, new, |c| !in_word(c))]
    {
        for proposal in replacements(source, old, new) {
            if !proposals.contains(&proposal) {
                proposals.push(proposal);
            }
        }
    }
    proposals
}

/// `source` with one occurrence of `old` replaced, for each that is whole. Replacing the start of a
/// hash that the template cuts short would show the right tag and leave a hash that does not exist.
pub(super) fn replacements(source: &str, old: &str, new: &str) -> impl Iterator<Item = String> {
    source.match_indices(old).filter(|_| !old.is_empty()).filter_map(move |(start, _)| {
        let (before, after) = (source.get(..start)?, source.get(start + old.len()..)?);
        let is_whole =
            !before.strip_suffix('v').unwrap_or(before).ends_with(in_word) && !after.starts_with(in_word);
        is_whole.then(|| [before, new, after].concat())
    })
}

/// The two texts without the start and end that they share, cut only at boundaries.
pub(crate) fn difference<'a>(
    mut old: &'a str,
    mut new: &'a str,
    is_boundary: fn(char) -> bool,
) -> (&'a str, &'a str) {
    while let (Some(a), Some(b)) =
        (old.split_inclusive(is_boundary).next(), new.split_inclusive(is_boundary).next())
        && let (true, Some(old_rest), Some(new_rest)) =
            (a == b && a != old, old.strip_prefix(a), new.strip_prefix(a))
    {
        (old, new) = (old_rest, new_rest);
    }
    while let Some((old_rest, tail)) = old.rfind(is_boundary).and_then(|start| old.split_at_checked(start))
        && let Some(new_rest) = new.strip_suffix(tail)
    {
        (old, new) = (old_rest, new_rest);
    }
    (old, new)
}

fn in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '.'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_changes_in_the_form_that_it_has() {
        for (source, old, new, want) in [
            ("1.0", "1.0", "1.2", &["1.2"][..]),
            ("1.0", "v1.0", "v1.2", &["1.2"]),
            ("1.0", "v1.0", "1.2", &[]),
            ("v1.0", "1.0", "1.2", &["v1.2"]),
            ("1.0", "r/api:1.0-slim", "r/api:1.2-slim", &["1.2"]),
            ("r/api:1.0", "1.0", "1.2", &["r/api:1.2"]),
            ("{{.repo}}:1.0", "r/api:1.0", "r/api:1.2", &["{{.repo}}:1.2"]),
            ("1.0-{{.os}}", "1.0-slim", "1.2-slim", &["1.2-{{.os}}"]),
            ("a: 1.0\nb: 1.0", "1.0", "1.2", &["a: 1.2\nb: 1.0", "a: 1.0\nb: 1.2"]),
            ("abc1234def", "abc1234", "9999999", &[]),
            ("1.0.5", "1.0", "1.2", &[]),
            ("", "", "1.2", &["1.2"]),
            ("", "1.0", "1.2", &[]),
        ] {
            assert_eq!(for_scalar(source, old, new), want, "{source}: {old} to {new}");
        }
    }
}
