//! What the tagwright engine asks its caller, and the answers.
//!
//! The engine does no I/O. It hands out [`Need`]s, and goes on when their answers are in its
//! [`Facts`]. A [`Provider`] is anything that can answer some of them: a registry client, a tags
//! file, a checkout, or a controller's own caches.
//!
//! ```
//! use tagwright_facts::{Facts, Need, Provider};
//!
//! struct TwoTags;
//!
//! impl Provider for TwoTags {
//!     fn fetch(&self, needs: &[Need], facts: &mut Facts) {
//!         for need in needs {
//!             if let Need::Tags(image) = need {
//!                 facts.set_tags(image, Ok(vec!["1.0.0".into(), "1.1.0".into()]));
//!             }
//!         }
//!     }
//! }
//! ```

mod answer;
mod blob;
mod facts;
mod need;
pub mod parallel;
pub mod render;
pub mod sighting;
mod signature;
pub mod spelling;
pub mod streak;
pub mod text;

use std::sync::Arc;

pub use answer::{Answer, Build, Checkout, Failure, File, RepoFile};
pub use blob::{Blob, StoredFile};
pub use facts::Facts;
pub use need::{FileLine, Image, Need, RepoPath, ResourceName};
pub use render::{Render, Rendered};
pub use signature::{Signed, Signer, Verification};
pub use tagwright_syntax::Code;

/// A source of answers. Providers are combined as tuples: `(registry, checkouts)`.
pub trait Provider {
    /// Puts into `facts` an answer, or a [`Failure`], for each need of a kind that it serves, and
    /// passes over the others. It may add answers that it learned on the way.
    fn fetch(&self, needs: &[Need], facts: &mut Facts);
}

/// The second is asked what the first left unanswered.
impl<A: Provider, B: Provider> Provider for (A, B) {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        self.0.fetch(needs, facts);
        let open: Vec<_> =
            needs.iter().filter(|need| !facts.answers(need) && !facts.is_pending(need)).cloned().collect();
        self.1.fetch(&open, facts);
    }
}

macro_rules! forward_provider {
    ($($pointer:ty),*) => {$(
        impl<P: Provider + ?Sized> Provider for $pointer {
            fn fetch(&self, needs: &[Need], facts: &mut Facts) {
                (**self).fetch(needs, facts);
            }
        }
    )*};
}
forward_provider!(&P, Box<P>, Arc<P>);
