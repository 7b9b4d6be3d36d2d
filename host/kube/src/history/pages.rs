//! The history in ConfigMaps: one for each first digit of its keys, so that an entry is saved whole.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{History, Streaks};
use crate::cluster::{Api, ApiError, in_parallel, path};

const FORMAT: &str = "1";
const DIGITS: &str = "0123456789abcdef";
/// A ConfigMap holds 1 MiB.
const PAGE_BYTES: usize = 1000 << 10;

pub(crate) struct Pages {
    api: Api,
    namespace: String,
    pages: Vec<Page>,
}

struct Page {
    digit: char,
    name: String,
    /// Null while there is no such ConfigMap. Its `resourceVersion` keeps a deposed leader from writing.
    metadata: Value,
    text: String,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum PagesError {
    #[error("cannot keep the history in the ConfigMap {0}: {1}")]
    Api(String, ApiError),
    #[error("the ConfigMap {0} has format {1}, and this tagwright knows only format {FORMAT}; upgrade it")]
    Format(String, Value),
    #[error(
        "the history in the ConfigMap {0} is damaged: {1}; restore it, or delete it to forget its rollbacks"
    )]
    Damaged(String, serde_json::Error),
    #[error("the history no longer fits into the ConfigMap {0}; split the work into more shards")]
    Full(String),
}

impl Pages {
    pub(crate) fn load(api: &Api, namespace: &str, lease: &str) -> Result<(Self, History), PagesError> {
        let (mut pages, mut history) = (Vec::new(), History::default());
        for digit in DIGITS.chars() {
            let name = format!("{lease}-history-{digit}");
            let found = api.get(&path("v1", namespace, "configmaps", Some(&name)));
            let found = found.map_err(|error| PagesError::Api(name.clone(), error))?;
            let part = found.as_ref().map(|found| read(&name, found)).transpose()?.unwrap_or_default();
            pages.push(Page {
                digit,
                name,
                metadata: found.unwrap_or_default()["metadata"].clone(),
                text: part.text(),
            });
            history.absorb(part);
        }
        Ok((Self { api: api.clone(), namespace: namespace.to_owned(), pages }, history))
    }

    /// Writes the pages that changed. True if some sightings or streaks had to be left out of those.
    pub(crate) fn save(&mut self, history: &History) -> Result<bool, PagesError> {
        let (mut changed, mut is_cut) = (Vec::new(), false);
        for page in &mut self.pages {
            let (text, was_cut) = history
                .page(page.digit)
                .fitted(PAGE_BYTES)
                .ok_or_else(|| PagesError::Full(page.name.clone()))?;
            if text != page.text {
                is_cut |= was_cut;
                changed.push((page, text));
            }
        }
        let answers = in_parallel(&changed, |(page, text)| page.write(&self.api, &self.namespace, text));
        for ((page, text), answer) in changed.into_iter().zip(answers) {
            page.metadata =
                answer.map_err(|error| PagesError::Api(page.name.clone(), error))?["metadata"].clone();
            page.text = text;
        }
        Ok(is_cut)
    }
}

impl Page {
    fn write(&self, api: &Api, namespace: &str, text: &str) -> Result<Value, ApiError> {
        let map = |metadata| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"format": FORMAT, "history": text}});
        if self.metadata.is_null() {
            let metadata =
                json!({"name": self.name, "labels": {"app.kubernetes.io/managed-by": "tagwright"}});
            return api.create(&path("v1", namespace, "configmaps", None), &map(&metadata));
        }
        api.replace(&path("v1", namespace, "configmaps", Some(&self.name)), &map(&self.metadata))
    }
}

/// What cannot be read stops the controller: to start afresh would undo every rollback.
fn read(name: &str, config_map: &Value) -> Result<History, PagesError> {
    let data = &config_map["data"];
    if data["format"] != FORMAT {
        return Err(PagesError::Format(name.to_owned(), data["format"].clone()));
    }
    serde_json::from_str(data["history"].as_str().unwrap_or_default())
        .map_err(|error| PagesError::Damaged(name.to_owned(), error))
}

impl History {
    fn page(&self, digit: char) -> Self {
        fn part<T: Clone>(all: &BTreeMap<String, T>, digit: char) -> BTreeMap<String, T> {
            all.iter()
                .filter(|(key, _)| key.starts_with(digit))
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect()
        }
        Self {
            images: part(&self.images, digit),
            repositories: part(&self.repositories, digit),
            told: self.told.iter().filter(|key| key.starts_with(digit)).cloned().collect(),
            unused: part(&self.unused, digit),
            streaks: part(&self.streaks, digit),
        }
    }

    fn absorb(&mut self, page: Self) {
        self.images.extend(page.images);
        self.repositories.extend(page.repositories);
        self.told.extend(page.told);
        self.unused.extend(page.unused);
        self.streaks.extend(page.streaks);
    }

    fn text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// The text, and whether repositories or streaks were left out of it, the largest first. One tenant's million
    /// tags must not keep everybody's updates from being recorded.
    fn fitted(mut self, limit: usize) -> Option<(String, bool)> {
        let (mut is_cut, size) =
            (false, |streaks: &Streaks| serde_json::to_vec(streaks).map_or(0, |it| it.len()));
        loop {
            let text = self.text();
            if text.len() <= limit {
                return Some((text, is_cut));
            }
            match self.repositories.iter().max_by_key(|(_, sightings)| sightings.size()) {
                Some((largest, _)) => _ = self.repositories.remove(&largest.clone()),
                None => {
                    _ = self.streaks.remove(&self.streaks.iter().max_by_key(|(_, it)| size(it))?.0.clone())
                }
            }
            is_cut = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Format 1, which every later release must read.
    const PAGE: &str = r#"{"images":{"a1":{"written":{"f0":"1.0"},"intent":{"from":"1.0","to":"1.1","reason":"r","time":5,"written":{"f0":"1.1"},"rollout":null,"landed":false},"rollout":{"application":"k","version":"1.0","before":"e","set":"u"}}},"repositories":{"a2":{"listed":true,"tags":{"1.0":[0,""],"1.1":[9,"d"]}},"b2":{"listed":true,"tags":{}}},"told":["c3"],"unused":{"b2":7}}"#;

    fn stored(format: &str, text: &str) -> Result<History, PagesError> {
        read("page", &json!({"data": {"format": format, "history": text}}))
    }

    #[test]
    fn the_pages_together_are_the_history() {
        let (whole, mut joined) = (stored("1", PAGE).unwrap(), History::default());
        DIGITS.chars().for_each(|digit| joined.absorb(stored("1", &whole.page(digit).text()).unwrap()));
        assert_eq!(joined.text(), PAGE);
    }

    #[test]
    fn what_cannot_be_read_is_not_taken_for_empty() {
        assert!(matches!(stored("2", PAGE), Err(PagesError::Format(..))));
        assert!(matches!(stored("1", ""), Err(PagesError::Damaged(..))));
    }

    #[test]
    fn a_full_page_gives_up_its_largest_repository_and_never_a_write() {
        let fitted = |limit| stored("1", PAGE).unwrap().fitted(limit);
        assert_eq!(fitted(PAGE.len()), Some((PAGE.to_owned(), false)));
        let (text, is_cut) = fitted(PAGE.len() - 1).unwrap();
        assert!(is_cut && !text.contains("a2") && text.contains(r#""b2":{"#), "{text}");
        assert_eq!(fitted(100), None);
    }
}
