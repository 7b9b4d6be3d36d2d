//! What a cache must know about the provider behind it.

use std::sync::Arc;

use tagwright_facts::{Facts, Image, Need, Provider};

/// A provider of tags, digests and builds: a [`Client`](crate::Client) or a
/// [`TagsFile`](crate::TagsFile).
pub trait Source: Provider {
    /// The address of the repository that answers for this image. None if no registry is asked, so that
    /// the answers must not be kept as a registry's.
    fn origin(&self, image: &Image) -> Option<String>;

    /// Like [`Provider::fetch`], and calls `answered` as soon as each answer is in the facts.
    fn fetch_each(&self, needs: &[Need], facts: &mut Facts, answered: &mut dyn FnMut(&Need, &Facts)) {
        self.fetch(needs, facts);
        needs.iter().filter(|need| facts.answers(need)).for_each(|need| answered(need, facts));
    }
}

macro_rules! forward_source {
    ($($pointer:ty),*) => {$(
        impl<S: Source + ?Sized> Source for $pointer {
            fn origin(&self, image: &Image) -> Option<String> {
                (**self).origin(image)
            }

            fn fetch_each(&self, needs: &[Need], facts: &mut Facts, answered: &mut dyn FnMut(&Need, &Facts)) {
                (**self).fetch_each(needs, facts, answered);
            }
        }
    )*};
}
forward_source!(&S, Box<S>, Arc<S>);
