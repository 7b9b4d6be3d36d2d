//! What the text of a chart's templates shows of the values that they read.

use tagwright_guest::writer::documents;

use super::{Chart, Subchart, fallbacks};
use crate::{Key, files, labels};

pub(super) const APP_VERSION: &str = ".Chart.AppVersion";

/// What templates make of a `tag` and another key that could give the same image its tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preference {
    /// The other key comes first wherever they read the `tag`.
    Other,
    /// They choose between the two, but not always plainly or in one order.
    Either,
    /// Wherever they read the other key, it only stands in for an empty `tag`.
    Own,
    /// They never read the other key, or never get that far.
    Unread,
    /// Nothing in sight tells.
    Unknown,
}

impl Subchart {
    pub(super) fn templates(&self) -> Vec<(String, String)> {
        templates_of(&[self])
    }

    fn text_of_templates(&self) -> String {
        self.templates().into_iter().map(|(_, text)| text + "\n").collect()
    }

    /// A key as its templates spell it.
    pub(super) fn word(&self, key: &Key) -> String {
        format!(".Values.{}", key.under(&self.key).as_ref().unwrap_or(key))
    }

    /// A version label that a template takes from `appVersion` and from none of `keys`, and that template.
    pub fn label_from_app_version(&self, keys: &[Key]) -> Option<(&'static str, String)> {
        let keys: Vec<_> =
            keys.iter().filter(|key| key.under(&self.key).is_some()).map(|key| self.word(key)).collect();
        let is_from_it =
            |line: &&str| line.contains(".AppVersion") && !keys.iter().any(|key| line.contains(key));
        self.templates().into_iter().find_map(|(name, text)| {
            let mut lines = text.lines().filter(is_from_it);
            let label = lines.find_map(|line| labels::KEYS.into_iter().find(|label| line.contains(label)))?;
            Some((label, name))
        })
    }
}

impl Chart {
    /// Whether the templates of a `tag`'s chart visibly read the name in its map, and not that `tag`.
    pub fn reads_only_the_name_beside(&self, tag: &Key) -> bool {
        let Some(chart) = self.owner(tag) else { return false };
        let (text, map) = (chart.text_of_templates(), tag.parent());
        let own = chart.word(tag);
        let may_be_it =
            |word: &str| word.contains(".tag") && (word.contains(&own) || !word.contains(".Values."));
        let names = ["repository", "name"].map(|name| chart.word(&map.child(name)));
        let uses: Vec<_> = text.lines().filter(|line| names.iter().any(|name| line.contains(name))).collect();
        // A dependency's helper could read the `tag`, unless the version visibly comes from elsewhere.
        let is_complete = |line: &&str| line.contains(APP_VERSION) && !line.contains("include");
        !uses.is_empty()
            && (self.stands_alone(chart) || uses.iter().all(is_complete))
            && !text.contains("\"tag\"")
            && !words(&text).any(may_be_it)
    }

    /// How the templates of a `tag`'s chart choose between it and another key.
    pub fn preference(&self, tag: &Key, other: &Key) -> Preference {
        let Some(chart) = self.owner(tag) else { return Preference::Unknown };
        // Parents and subcharts share both helpers and values.
        let is_all = self.0.len() == 1 && self.stands_alone(chart);
        let (text, own, other) = (chart.text_of_templates(), chart.word(tag), chart.word(other));
        match preference(&text, &own, &other, is_all) {
            Preference::Own if chart.app_version().is_some() && is_behind_app_version(&text, &other) => {
                Preference::Unread
            }
            preference => preference,
        }
    }

    /// Asks for the templates of these keys' charts together, since each first read costs a round.
    pub fn prefetch_templates<'k>(&self, keys: impl Iterator<Item = &'k Key>) {
        let mut owners: Vec<_> = keys.filter_map(|key| self.owner(key)).collect();
        owners.dedup_by_key(|owner| &owner.key);
        if owners.len() > 1 {
            templates_of(&owners);
        }
    }

    /// Whether no library chart or subchart holds further templates.
    fn stands_alone(&self, chart: &Subchart) -> bool {
        chart.dependencies().next().is_none()
            && self.0.iter().all(|member| member.key == chart.key || member.key.under(&chart.key).is_none())
    }
}

/// The names and texts of these charts' templates.
fn templates_of(charts: &[&Subchart]) -> Vec<(String, String)> {
    let patterns: Vec<_> =
        charts.iter().map(|chart| files::pattern(&chart.folder, "templates/**/*")).collect();
    let listed = files::list(&patterns).into_iter().flatten().flatten();
    let paths: Vec<_> = listed.filter(|path| !path.name.ends_with('/')).collect();
    let texts = documents::text(&paths);
    paths.into_iter().zip(texts).filter_map(|(path, text)| Some((path.name, text.ok()??))).collect()
}

/// The maps that a key lies in, from `.Values` on.
fn maps_around(word: &str) -> impl Iterator<Item = &str> {
    word.match_indices('.').skip(1).filter_map(|(at, _)| word.get(..at))
}

/// Without version labels, which say nothing of what pods run, and with `(.Values.a).b` spelled plainly.
pub(super) fn simplified(text: &str, keys: &[&str]) -> String {
    let lines = text.split_inclusive('\n').filter(|line| !labels::KEYS.iter().any(|key| line.contains(key)));
    keys.iter().copied().flat_map(maps_around).fold(lines.collect(), |text: String, map| {
        text.replace(&format!("({map})."), &format!("{map}."))
            .replace(&format!("(${map})."), &format!("{map}."))
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_alphanumeric() || "._$".contains(c)))
}

/// Whether templates try `appVersion` first wherever they fall back on a key.
fn is_behind_app_version(text: &str, key: &str) -> bool {
    let text = simplified(text, &[key]);
    let is_behind = |chain: &Vec<&str>| {
        let at = chain.iter().position(|operand| operand.ends_with(key))?;
        Some(chain.iter().take(at).any(|operand| operand.ends_with(APP_VERSION)))
    };
    fallbacks::chains(&text).iter().filter_map(is_behind).min() == Some(true)
}

/// Whether the map of `own` is passed on, and helpers read `other` only after a `tag` that they are given.
fn is_fallback_in_helper(text: &str, own: &str, other: &str) -> bool {
    let other = other.trim_start_matches(".Values");
    let is_given_tag = |operand: &&str| operand.ends_with(".tag") && !operand.contains(".Values.");
    let falls_back = |chain: &&Vec<&str>| {
        chain.split_first().is_some_and(|(first, rest)| {
            is_given_tag(first) && rest.first().is_some_and(|next| next.ends_with(other))
        })
    };
    let is_passed_on = maps_around(own).last().is_some_and(|map| words(text).any(|word| word.ends_with(map)));
    let reads = words(text).filter(|word| word.ends_with(other)).count();
    is_passed_on && reads > 0 && fallbacks::chains(text).iter().filter(falls_back).count() == reads
}

/// `is_all`: no other templates could read the keys.
fn preference(text: &str, own: &str, other: &str, is_all: bool) -> Preference {
    let text = &simplified(text, &[own, other]);
    let is_own_first = |chain: &Vec<&str>| {
        let place = |word| chain.iter().position(|operand| operand.ends_with(word));
        Some(place(own)? < place(other)?)
    };
    let (first, second): (Vec<_>, Vec<_>) =
        fallbacks::chains(text).iter().filter_map(is_own_first).partition(|is_first| *is_first);
    let count = |text: &str, wanted: &str| words(text).filter(|word| word.ends_with(wanted)).count();
    // A map that is passed on whole may be read under any name.
    let is_only_in = |key: &str, chains: &[bool]| {
        count(text, key) == chains.len() && maps_around(key).all(|map| count(text, map) == 0)
    };
    // A template can reach a key through a variable or `index`, but not without these names.
    let lacks = |name: &str| !text.contains(name);
    let is_unnamed =
        other.rsplit('.').next().is_some_and(lacks) || other.contains(".global.") && lacks("global");
    match (first.len(), second.len()) {
        (0, 1..) if is_all && is_only_in(own, &second) => Preference::Other,
        (1.., 0) if is_only_in(other, &first) => Preference::Own,
        (0, 0) if is_all && is_unnamed && count(text, own) > 0 => Preference::Unread,
        (0, 0) if is_fallback_in_helper(text, own, other) => Preference::Own,
        (0, 0) if !text.lines().any(|line| count(line, own) > 0 && count(line, other) > 0) => {
            Preference::Unknown
        }
        _ => Preference::Either,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            ("{{ if OTHER }}{{ OTHER }}{{ else }}{{ OWN }}{{ end }}", true, Preference::Either),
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
            ("", true, Preference::Unknown),
        ] {
            let text = text.replace("OWN", own).replace("OTHER", other);
            assert_eq!(preference(&text, own, other, is_all), want, "{text}");
        }
    }
}
