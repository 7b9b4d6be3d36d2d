//! What has become of generated subjects once edits are made.

use std::borrow::Cow;
use std::collections::HashMap;

use super::expand::Subjects;
use super::job::Origin;
use crate::context::Context;
use crate::documents::View;
use crate::problem::Halt;
use crate::sandbox::Subject;
use crate::workers;

/// By the input that generates them, each of which is expanded once.
pub(super) struct Expansions(HashMap<u32, Result<Subjects, Halt>>);

impl Expansions {
    pub(super) fn new<'a>(context: &Context, view: &View, origins: impl Iterator<Item = &'a Origin>) -> Self {
        let lineages = origins.filter_map(|origin| origin.lineage.as_ref());
        let generating: HashMap<_, _> = lineages.map(|lineage| (lineage.generator, lineage)).collect();
        let expand = |(input, lineage)| (input, Subjects::expand(context, view, lineage));
        Self(workers::map(generating, expand).into_iter().collect())
    }

    /// None: it is no longer generated. Err: only needs.
    pub(super) fn subject_of<'a>(&'a self, origin: &'a Origin) -> Result<Option<Cow<'a, Subject>>, Halt> {
        match origin.lineage.as_ref().and_then(|lineage| self.0.get(&lineage.generator)) {
            None => Ok(Some(Cow::Borrowed(&origin.subject))),
            Some(Ok(subjects)) => Ok(subjects.find(origin)),
            Some(Err(Halt::Stop(_))) => Ok(None),
            Some(Err(needs)) => Err(needs.clone()),
        }
    }
}
