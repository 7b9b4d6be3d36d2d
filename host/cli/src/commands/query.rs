//! The question about one image, as `select`, the service and a policy's cases ask it.

use anyhow::{Result, ensure};
use tagwright::Query;
use tagwright_syntax::{is_digest, is_tag};

/// The setting that names a strategy.
pub(super) const STRATEGY: &str = "update-strategy";

/// An empty `current` is unknown. `strategy` wins over the setting.
pub(super) fn query(
    image: String,
    current: Option<&str>,
    strategy: Option<&str>,
    settings: impl IntoIterator<Item = (String, String)>,
) -> Result<Query> {
    let current = current.map(str::trim);
    // Anything else would have no rank, and so would let a downgrade through.
    ensure!(
        current.is_none_or(is_version),
        "give the current tag without the image's name: `1.2.0`, `1.2.0@sha256:…`"
    );
    let mut query = Query::new(image);
    query.current = current.map(str::to_owned);
    query.settings.extend(settings);
    query.settings.extend(strategy.map(|name| (STRATEGY.to_owned(), name.to_owned())));
    Ok(query)
}

fn is_version(text: &str) -> bool {
    let (tag, digest) = text.split_once('@').map_or((text, None), |(tag, digest)| (tag, Some(digest)));
    (tag.is_empty() || is_tag(tag)) && digest.is_none_or(is_digest)
}
