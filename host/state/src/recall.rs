//! Answering builds from the cache, and filling it as answers arrive.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde_json::json;
use tagwright_facts::Code;
use tagwright_facts::{Facts, Image, Need};
use tagwright_registry::Source;

use crate::{State, renewal};

/// One fetch through the cache.
pub(crate) struct Recall<'a, S> {
    state: &'a State,
    source: &'a S,
    now: Timestamp,
    /// Only for images that a registry answers for.
    scopes: HashMap<&'a Image, String>,
}

/// A build that the cache may have, and the digest that is remembered for its tag, if that still counts.
struct Wanted<'a> {
    image: &'a Image,
    tag: &'a str,
    remembered: Option<String>,
}

impl<'a, S: Source> Recall<'a, S> {
    pub(crate) fn new(
        state: &'a State,
        source: &'a S,
        images: impl Iterator<Item = &'a Image>,
        now: Timestamp,
    ) -> Self {
        let scope = |image: &'a Image| {
            let login = image
                .credential
                .clone()
                .or_else(|| image.pod_secrets.first().map(|_| image.pod_secrets.join(",")));
            Some((image, json!([source.origin(image)?, login, image.grant]).to_string()))
        };
        Self { state, source, now, scopes: images.filter_map(scope).collect() }
    }

    /// First settles which digest each tag has, then fetches the details of the digests that are new.
    pub(crate) fn fetch(&self, needs: &'a [Need], facts: &mut Facts) {
        let (mut first, mut builds) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for need in needs {
            match need {
                Need::Build(image, tag) if self.scopes.contains_key(image) => {
                    builds.entry(image).or_default().push(tag.as_str())
                }
                Need::LastWritten(_) => {}
                _ => first.push(need.clone()),
            }
        }
        let wanted: Vec<_> =
            builds.into_iter().flat_map(|(image, tags)| self.plan(image, &tags, facts, &mut first)).collect();
        self.source.fetch_each(&first, facts, &mut |need, facts| self.keep(need, facts, None));

        // A remembered digest must not pass for a present one, so these have facts of their own.
        let (mut second, mut assumed) = (Vec::new(), Facts::default());
        for Wanted { image, tag, remembered } in wanted {
            match facts.digest(image, tag).cloned().or(remembered.map(|digest| Ok(Some(digest)))) {
                Some(Ok(Some(digest))) => {
                    match self.scopes.get(image).and_then(|it| self.state.cache().build(it, &digest)) {
                        Some(build) => facts.set_build(image, tag, Ok(build)),
                        None => {
                            assumed.set_digest(image, tag, Ok(Some(digest)));
                            second.push(Need::Build(image.clone(), tag.to_owned()));
                        }
                    }
                }
                Some(nothing) => facts.set_build(image, tag, nothing.map(|_| None)),
                None => {}
            }
        }
        self.source.fetch_each(&second, &mut assumed.clone(), &mut |need, learned| {
            self.keep(need, learned, Some(&assumed));
            let Need::Build(image, tag) = need else { return };
            if let Some(digest) =
                learned.digest(image, tag).filter(|it| Some(*it) != assumed.digest(image, tag))
            {
                facts.set_digest(image, tag, digest.clone());
            }
            if let Some(build) = learned.build(image, tag) {
                facts.set_build(image, tag, build.clone());
            }
        });
    }

    /// Adds to `first` what must be asked before the cache can serve these tags.
    fn plan(
        &self,
        image: &'a Image,
        tags: &[&'a str],
        facts: &Facts,
        first: &mut Vec<Need>,
    ) -> Vec<Wanted<'a>> {
        let mappings =
            self.scopes.get(image).map(|scope| self.state.cache().mappings(scope)).unwrap_or_default();
        if mappings.is_empty() {
            // With nothing to look up, each tag is best fetched whole before the next.
            first.extend(tags.iter().map(|&tag| Need::Build(image.clone(), tag.to_owned())));
            return Vec::new();
        }
        let open: HashSet<_> =
            tags.iter().copied().filter(|tag| facts.digest(image, tag).is_none()).collect();
        let remembered: Vec<_> = open.iter().filter_map(|&tag| Some((tag, mappings.get(tag)?))).collect();
        let due = renewal::due(&remembered, self.now.as_second());
        let want = |&tag: &&'a str| {
            let remembered =
                if due.contains(tag) { None } else { mappings.get(tag).map(|it| it.digest.clone()) };
            if remembered.is_none() && open.contains(tag) {
                first.push(Need::Digest(image.clone(), tag.to_owned()));
            }
            Wanted { image, tag, remembered }
        };
        tags.iter().map(want).collect()
    }

    /// Stores one answer at once, so that a run that is cut short keeps it.
    fn keep(&self, need: &Need, facts: &Facts, assumed: Option<&Facts>) {
        let Some((image, scope)) = need.image().and_then(|it| self.scopes.get_key_value(it)) else {
            return;
        };
        let mut cache = self.state.cache();
        let (Need::Digest(_, tag) | Need::Build(_, tag)) = need else {
            if let (Need::Tags(_), Some(Ok(tags))) = (need, facts.tags(image)) {
                cache.prune(scope, tags);
            }
            return;
        };
        let found = facts.digest(image, tag);
        let digest = match found {
            Some(Ok(Some(digest))) => digest,
            Some(Ok(None)) => return cache.forget_mapping(scope, tag),
            _ => return,
        };
        match facts.build(image, tag).filter(|_| matches!(need, Need::Build(..))) {
            Some(Ok(build)) => cache.keep_build(scope, digest, build.as_ref()),
            // A broken image is mended by pushing its tag again, which the next run must notice.
            Some(Err(failure)) if failure.code != Code::RateLimited => {
                return cache.forget_mapping(scope, tag);
            }
            _ => {}
        }
        if assumed.is_none_or(|assumed| assumed.digest(image, tag) != found) {
            cache.keep_mapping(scope, tag, digest, self.now);
        }
    }
}
