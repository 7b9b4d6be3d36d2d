//! Which of two keys a chart's templates take for an image's tag.

use super::reading::{SPEC_VERSION, count, is_tag_of_variable, lines_with, maps_around, reads};
use super::templates::APP_VERSION;
use super::{Chart, fallbacks};
use crate::Key;

/// What templates make of a `tag` and another key that could give the same image its tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preference {
    /// The other key comes first wherever they read the `tag`.
    Other,
    /// The other key comes first for some uses of the image, and another use reads the `tag` without it.
    Partly,
    /// They choose between the two, but not always plainly or in one order.
    Either,
    /// Wherever they read the other key, it only stands in for an empty `tag`.
    Own,
    /// They never read the other key, or never get that far.
    Unread,
    /// Nothing in sight tells.
    Unknown,
}

impl Chart {
    /// How the templates of a `tag`'s chart choose between it and another key.
    pub fn preference(&self, tag: &Key, other: &Key) -> Preference {
        let Some(chart) = self.owner(tag) else { return Preference::Unknown };
        // Parents and subcharts share both helpers and values.
        let is_all = self.0.len() == 1 && self.stands_alone(chart);
        let (own, other) = (chart.word(tag), chart.word(other));
        let text = chart.reading().for_tag(&own);
        match preference(text, &own, &other, is_all) {
            Preference::Own if chart.app_version().is_some() && is_behind_app_version(text, &own, &other) => {
                Preference::Unread
            }
            preference => preference,
        }
    }
}

fn chains<'a>(lines: &[&'a str]) -> Vec<Vec<&'a str>> {
    lines.iter().copied().flat_map(fallbacks::chains).collect()
}

/// Whether templates try `appVersion` first wherever they fall back from `own` on a key.
fn is_behind_app_version(text: &str, own: &str, key: &str) -> bool {
    let is_behind = |chain: &Vec<&str>| {
        let at = chain.iter().position(|operand| operand.ends_with(key))?;
        Some(chain.iter().take(at).any(|operand| operand.ends_with(APP_VERSION)))
    };
    let is_of_own = |chain: &&Vec<&str>| chain.iter().any(|operand| operand.ends_with(own));
    chains(&lines_with(text, own)).iter().filter(is_of_own).filter_map(is_behind).min() == Some(true)
}

/// Whether the map of `own` is passed on, and helpers read `other` only after a `tag` that they are given.
fn is_fallback_in_helper(text: &str, own: &str, other: &str) -> bool {
    let other = other.trim_start_matches(".Values");
    let falls_back = |chain: &&Vec<&str>| {
        chain.split_first().is_some_and(|(first, rest)| {
            is_tag_of_variable(first) && rest.first().is_some_and(|next| next.ends_with(other))
        })
    };
    let is_passed_on = maps_around(own).last().is_some_and(|map| reads(text, map));
    is_passed_on
        && reads(text, other)
        && chains(&lines_with(text, other)).iter().filter(falls_back).count() == count(text, other)
}

/// Whether a line makes an image, and names nothing in the map of `own`.
fn is_for_another_image(line: &str, own: &str) -> bool {
    let is_image = line.contains("image: ") || line.contains(".repository");
    is_image && maps_around(own).last().is_some_and(|map| !line.contains(&format!("{map}.")))
}

/// Whether a line with `own` makes its image, and tries nothing before that key.
fn takes_first(line: &str, own: &str, other: &str) -> bool {
    let name = format!("{}.repository", maps_around(own).last().unwrap_or_default());
    let is_behind = |chain: &Vec<&str>| chain.iter().skip(1).any(|operand| operand.ends_with(own));
    (line.starts_with(SPEC_VERSION) || ["image: ", ":=", &name].iter().any(|sign| line.contains(sign)))
        && !reads(line, other)
        && count(line, ".repository") == count(line, &name)
        && !fallbacks::chains(line).iter().any(is_behind)
}

/// Whether some use of the image goes without `other`. A `global` key is meant for every use, so one
/// that skips it is more likely a branch that is not taken.
fn has_use_without(text: &str, own: &str, other: &str) -> bool {
    let hands_map_on =
        |line: &&str| (line.contains("image: ") || line.contains("imageRoot")) && !reads(line, other);
    !other.contains(".global.")
        && (lines_with(text, own).iter().any(|line| takes_first(line, own, other))
            || maps_around(own).last().is_some_and(|map| lines_with(text, map).iter().any(hands_map_on)))
}

/// `is_all`: no other templates could read the keys.
fn preference(text: &str, own: &str, other: &str, is_all: bool) -> Preference {
    let lines = lines_with(text, own);
    let is_own_first = |chain: &Vec<&str>| {
        let place = |word| chain.iter().position(|operand| operand.ends_with(word));
        Some(place(own)? < place(other)?)
    };
    let (first, second): (Vec<_>, Vec<_>) =
        chains(&lines).iter().filter_map(is_own_first).partition(|is_first| *is_first);
    // A map that is passed on whole may be read under any name.
    let is_only_in =
        |key: &str, uses: usize| count(text, key) == uses && !maps_around(key).any(|map| reads(text, map));
    let apart = || {
        lines_with(text, other)
            .into_iter()
            .filter(|line| is_for_another_image(line, own))
            .map(|line| count(line, other))
            .sum::<usize>()
    };
    // A template can reach a key through a variable or `index`, but not without these names.
    let lacks = |name: &str| !text.contains(name);
    let is_unnamed =
        other.rsplit('.').next().is_some_and(lacks) || other.contains(".global.") && lacks("global");
    match (first.len(), second.len()) {
        (0, 1..) if is_all && is_only_in(own, second.len()) => Preference::Other,
        (0, 1..) if has_use_without(text, own, other) => Preference::Partly,
        (1.., 0) if is_only_in(other, first.len() + apart()) => Preference::Own,
        (0, 0) if is_all && is_unnamed && !lines.is_empty() => Preference::Unread,
        (0, 0) if is_fallback_in_helper(text, own, other) => Preference::Own,
        (0, 0) if !lines.iter().any(|line| reads(line, other)) => Preference::Unknown,
        _ => Preference::Either,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::helm::reading::Reading;

    #[test]
    fn templates_show_which_key_wins() {
        let (own, other) = (".Values.image.tag", ".Values.global.imageTag");
        for (text, is_all, want) in [
            ("{{ OTHER | default OWN }}", true, Preference::Other),
            ("{{ default $OWN $OTHER }}", true, Preference::Other),
            ("{{ default $OWN $OTHER }}", false, Preference::Either),
            ("{{ (.Values.global).imageTag | default OWN }}", true, Preference::Other),
            ("{{ OTHER | default OWN }}\napp.kubernetes.io/version: {{ OWN }}", true, Preference::Other),
            ("{{ OTHER | default OWN }}{{ toYaml .Values }}", true, Preference::Either),
            ("{{ OWN | default OTHER }}\n{{ if OTHER }}", true, Preference::Either),
            ("{{ OWN | default OTHER }}", true, Preference::Own),
            ("{{ OTHER | default OWN }}\n{{ OWN }}", true, Preference::Either),
            ("{{ if OTHER }}{{ OTHER }}{{ else }}{{ OWN }}{{ end }}", true, Preference::Other),
            ("{{ if .a }}{{ OTHER }}{{ else }}{{ OWN }}{{ end }}", true, Preference::Either),
            ("{{ OTHER | default OWN }}{{ include \"image\" .Values.image }}", true, Preference::Either),
            ("{{ OWN }}", true, Preference::Unread),
            ("{{ OWN }}", false, Preference::Unknown),
            ("{{ OWN }}\n{{ with .Values.global }}{{ .imageTag }}{{ end }}", true, Preference::Unknown),
            ("{{ OTHERSuffix | default OWN }}", true, Preference::Unknown),
            ("{{ f .Values.image }}\n{{ .image.tag | default .global.imageTag }}", false, Preference::Own),
            ("{{ f .Values.a }}\n{{ .image.tag | default .global.imageTag }}", false, Preference::Unknown),
            (
                "{{ f .Values.image }}\n{{ .global.imageTag | default .image.tag }}",
                false,
                Preference::Unknown,
            ),
            ("{{ OTHER | default OWN }}\nimage: a:{{ OWN }}", true, Preference::Either),
            ("{{ OTHER | default OWN }}\n  # image: a:{{ OWN }}", true, Preference::Other),
            (
                "{{ OWN | default OTHER }}\nimage: b:{{ .Values.b.tag | default OTHER }}",
                true,
                Preference::Own,
            ),
            ("image: a:{{ OWN }}\nversion: {{ OTHER | default OWN }}", true, Preference::Unread),
            ("image: a:{{ OTHER | default OWN }}\nvalue: {{ OWN }}", true, Preference::Other),
            ("version: {{ OTHER | default OWN }}", true, Preference::Other),
            ("", true, Preference::Unknown),
        ] {
            let text = text.replace("OWN", own).replace("OTHER", other);
            let reading = Reading::of([text.as_str()].into_iter());
            assert_eq!(preference(reading.for_tag(own), own, other, is_all), want, "{text}");
        }
    }

    #[test]
    fn a_job_pins_only_its_own_use() {
        let (own, pin) = (".Values.image.tag", ".Values.job.tag");
        for (other_use, want) in [
            ("image: a:{{ OWN }}", Preference::Partly),
            ("{{ .Values.image.repository }}:{{ OWN | default .Chart.AppVersion }}", Preference::Partly),
            ("{{ $tag := OWN }}", Preference::Partly),
            (r#"{{ include "image" (dict "imageRoot" .Values.image) }}"#, Preference::Partly),
            ("spec:\n  version: {{ OWN }}", Preference::Partly),
            ("labels:\n    version: {{ OWN }}", Preference::Other),
            (r#"{{ include "secrets" (list .Values.image) }}"#, Preference::Either),
            ("image: {{ .Values.b.repository }}:{{ OWN }}", Preference::Either),
            ("image: a:{{ .b | default OWN }}", Preference::Either),
        ] {
            let text = ["image: a:{{ ", pin, " | default OWN }}\n", other_use].concat().replace("OWN", own);
            let reading = Reading::of([text.as_str()].into_iter());
            assert_eq!(preference(reading.for_tag(own), own, pin, true), want, "{text}");
        }
    }
}
