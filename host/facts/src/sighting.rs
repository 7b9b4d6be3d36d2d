//! When an image appeared in a repository that is watched, whichever history keeps the record.

use std::collections::HashMap;
use std::hash::Hash;

/// What a history knows of a tag when it learns the tag's digest. Times are seconds since 1970, and None is
/// before the watch began.
#[derive(Clone, Copy, Debug)]
pub enum Earlier {
    /// Nothing.
    Unseen {
        /// Whether the repository was listed before, so that the tag is new.
        is_watched: bool,
    },
    /// It was first listed at this time, and its digest was never asked for.
    Listed(Option<i64>),
    /// It had a digest before.
    Resolved,
}

impl Earlier {
    /// When the tag got its image, if the history does not know that image yet.
    pub fn appeared(self, now: i64) -> Option<i64> {
        match self {
            Self::Unseen { is_watched } => is_watched.then_some(now),
            // The first look at a tag tells nothing new: its digest is as old as the tag.
            Self::Listed(time) => time,
            Self::Resolved => Some(now),
        }
    }
}

/// When each new digest appeared. Of its tags the youngest counts, since an older one may have moved unseen.
pub fn appearances<D: Eq + Hash>(
    tags: impl IntoIterator<Item = (D, Earlier)>,
    now: i64,
) -> HashMap<D, Option<i64>> {
    let mut times = HashMap::new();
    for (digest, earlier) in tags {
        let time = times.entry(digest).or_default();
        *time = earlier.appeared(now).max(*time);
    }
    times
}
