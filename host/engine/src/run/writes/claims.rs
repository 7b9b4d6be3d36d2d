//! Which writes can be made in one wave, because no edit of one depends on an edit of another.

use std::collections::{BTreeMap, HashMap};

use crate::documents::{DocumentId, Edit, Location, View};
use crate::run::job::Job;

/// The edits of a wave so far, by document and path.
#[derive(Default)]
pub(super) struct Claims<'a>(HashMap<&'a DocumentId, BTreeMap<String, Vec<Claim<'a>>>>);

struct Claim<'a> {
    edit: &'a Edit,
    image: &'a str,
}

pub(super) enum Fit<'a> {
    /// It joins the wave with these edits. The wave has the others already.
    With(Vec<&'a Edit>),
    /// It must see the result of this wave first.
    Later,
    /// It fits no wave.
    Never,
}

impl<'a> Claims<'a> {
    pub(super) fn admit(&mut self, view: &View, job: &'a Job, edits: &'a [Edit]) -> Fit<'a> {
        // A removal renumbers a list, and an alias carries an edit on to other paths.
        if edits.is_empty() || edits.iter().any(|edit| edit.value.is_none() || view.may_share(&edit.location))
        {
            return Fit::Never;
        }
        let image = job.rule.image.name.as_str();
        let own: Vec<_> = edits.iter().filter(|edit| !self.has(edit)).collect();
        let layers =
            job.places().iter().flat_map(|place| &place.layers).filter_map(|layer| layer.location.as_ref());
        let mut other_layers = layers.filter(|location| edits.iter().all(|edit| edit.location != **location));
        if own.iter().any(|edit| self.overlaps(&edit.location, image))
            || other_layers.any(|it| self.overlaps(it, image))
        {
            return Fit::Later;
        }
        for &edit in &own {
            let claims =
                self.0.entry(&edit.location.document).or_default().entry(path(&edit.location)).or_default();
            claims.push(Claim { edit, image });
        }
        Fit::With(own)
    }

    fn has(&self, edit: &Edit) -> bool {
        let claims = self.0.get(&edit.location.document).and_then(|claims| claims.get(&path(&edit.location)));
        claims
            .into_iter()
            .flatten()
            .any(|it| (&it.edit.location, &it.edit.value) == (&edit.location, &edit.value))
    }

    /// Whether a claimed edit is at, above or below `location`. Appends to one list do not overlap if they
    /// are for different images.
    fn overlaps(&self, location: &Location, image: &str) -> bool {
        let (Some(claims), path) = (self.0.get(&location.document), path(location)) else { return false };
        let is_append = path.ends_with("/-/");
        let at = claims.get(&path).into_iter().flatten().any(|it| !is_append || it.image == image);
        let mut above = path.match_indices('/').map(|(end, _)| &path[..=end]).filter(|above| *above != path);
        let next = claims.range(path.clone()..).find(|(other, _)| **other != path);
        at || above.any(|above| claims.contains_key(above))
            || next.is_some_and(|(other, _)| other.starts_with(&path))
    }
}

/// With a `/` at its end, so that one path starts with another only if it lies below it.
fn path(location: &Location) -> String {
    location.path() + "/"
}
