//! What Gitea and Forgejo need beyond the API that they share with GitHub.

use reqwest::Method;
use serde_json::{Value, json};
use tagwright_facts::Answer;

use super::request::label_names;
use super::{Project, Request};

/// How many of the search's results are read. A request that proposed the changes is usually the only one.
const MOST_FOUND: usize = 5;

impl Project<'_> {
    /// The requests that were closed last, and older ones with `word` in their text. The search alone would
    /// not do, since its index lags.
    pub(super) fn closed_on_gitea(&self, word: &str) -> Answer<Vec<Request>> {
        let (mut latest, mut search) = (self.request_url(None, &[]), self.url(&["issues"]));
        latest.set_query(Some("state=closed&sort=recentupdate&limit=30"));
        search.query_pairs_mut().extend_pairs([("type", "pulls"), ("state", "closed"), ("q", word)]);
        let items = |list: Value| if let Value::Array(items) = list { items } else { Vec::new() };
        let mut closed = items(self.api.get(&latest)?);
        for number in
            items(self.api.get(&search)?).iter().filter_map(|it| it["number"].as_u64()).take(MOST_FOUND)
        {
            closed.push(self.api.get(&self.request_url(Some(number), &[]))?);
        }
        Ok(closed.iter().filter_map(|json| Request::read(self.forge, json)).collect())
    }

    /// Gitea passes over a label that it does not know, where the other forges make it.
    pub(super) fn label_on_gitea(&self, request: &Request, names: &[&str]) -> Answer<()> {
        let given = label_names(&self.add_labels(request, names)?);
        let unknown: Vec<_> = names.iter().copied().filter(|name| !given.contains(*name)).collect();
        for name in &unknown {
            self.api.call(
                Method::POST,
                &self.url(&["labels"]),
                &json!({"name": name, "color": "#ededed"}),
            )?;
        }
        if unknown.is_empty() { Ok(()) } else { self.add_labels(request, &unknown).map(drop) }
    }
}
