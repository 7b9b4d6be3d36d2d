//! What the text of a chart's templates shows of the values that they read.

use tagwright_guest::writer::documents;

use super::reading::{Reading, lines_with, reads, reads_indirectly};
use super::{Chart, Preference, Subchart, Tree, plain};
use crate::{Key, Step, files, labels};

pub(super) const APP_VERSION: &str = ".Chart.AppVersion";

impl Subchart {
    pub(super) fn reading(&self) -> &Reading {
        let is_deployed = |name: &str| !name.ends_with("NOTES.txt") && !name.contains("templates/tests/");
        self.reading.get_or_init(|| {
            let templates = self.templates();
            Reading::of(templates.iter().filter(|(name, _)| is_deployed(name)).map(|(_, text)| text.as_str()))
        })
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

    /// Whether a line of the text that decides what a `tag` does reads two keys.
    fn reads_together(&self, tag: &Key, one: &Key, other: &Key) -> bool {
        let lines = lines_with(self.reading().for_tag(&self.word(tag)), &self.word(one));
        lines.iter().any(|line| reads(line, &self.word(other)))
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
        let calls: String =
            text.lines().filter(|line| line.contains("tpl") && line.contains("image")).collect();
        values.walk(&mut |path, value, _| {
            let is_rendered =
                matches!(path.last(), Some(Step::Name(name)) if calls.contains(&format!(".{name}")));
            text.extend(
                value
                    .text()
                    .filter(|it| is_rendered && it.contains("{{"))
                    .into_iter()
                    .flat_map(|it| [it, "\n"]),
            );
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
        let Some(chart) = self.owner(tag) else { return false };
        let (own, name) = (chart.word(tag), chart.word(&tag.parent().child("repository")));
        // A line of actions alone is part of a helper, whose result may go anywhere.
        let is_of_helper = |line: &str| line.trim_start().starts_with("{{") || line.contains("include ");
        let may_lead_there = |line: &&str| is_of_helper(line) || reads(line, &own) || reads(line, &name);
        let (text, key) = (chart.reading().for_tag(&own), chart.word(key));
        lines_with(text, &key).iter().any(may_lead_there) || reads_indirectly(text, &key)
    }

    /// Whether one line has another key and the name or whole map of a `tag`'s image, as a helper's call may.
    pub fn joins(&self, tag: &Key, key: &Key) -> bool {
        let parts = [tag.parent(), tag.parent().child("repository")];
        self.owner(tag).is_some_and(|chart| parts.iter().any(|part| chart.reads_together(tag, part, key)))
    }

    /// Whether templates visibly give the image at a `name` key its tag from another key.
    pub fn takes_tag_from(&self, name: &Key, key: &Key) -> bool {
        let Some(chart) = self.owner(name) else { return false };
        let tag = name.parent().child("tag");
        chart.reads_together(&tag, name, key)
            || !matches!(self.preference(&tag, key), Preference::Unread | Preference::Unknown)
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
