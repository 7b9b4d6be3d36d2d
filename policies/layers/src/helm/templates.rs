//! What the text of a chart's templates shows of the values that they read.

use tagwright_guest::writer::documents;

use super::reading::{Reading, reads};
use super::{Chart, Subchart, Tree, plain};
use crate::{Key, files, labels};

pub(super) const APP_VERSION: &str = ".Chart.AppVersion";

impl Subchart {
    pub(super) fn reading(&self) -> &Reading {
        self.reading.get_or_init(|| Reading::of(self.templates().iter().map(|(_, text)| text.as_str())))
    }

    fn templates(&self) -> Vec<(String, String)> {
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
    pub fn reads_only_the_name_beside(&self, tag: &Key, values: &Tree) -> bool {
        let Some(chart) = self.owner(tag) else { return false };
        let (mut text, map) = (chart.text_of_templates(), tag.parent());
        // `tpl` makes templates of values.
        values.walk(&mut |_, value, _| {
            text.extend(value.text().filter(|it| it.contains("{{")).into_iter().flat_map(|it| [it, "\n"]));
        });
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

    /// Whether the templates of a `tag`'s chart read another key where it could end up in an image.
    pub fn may_be_for_an_image(&self, key: &Key, tag: &Key) -> bool {
        self.owner(tag)
            .is_some_and(|chart| reads(chart.reading().for_tag(&chart.word(tag)), &chart.word(key)))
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
    pub(super) fn stands_alone(&self, chart: &Subchart) -> bool {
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

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !plain::is_in_path(c))
}
