//! Finding an image's keys by asking Helm.
//!
//! Each candidate key gets a sentinel of its own, and the chart is rendered. The sentinels that reach
//! the image name its keys, and the text around them is what the templates add.

mod candidates;
mod sentinel;
mod trials;

use tagwright_guest::Code;
use tagwright_guest::Problem;
use tagwright_guest::writer::Change;
use tagwright_guest::writer::rendering::ImageUse;

use self::candidates::{Candidate, Candidates, Role, Tier};
pub(super) use self::candidates::{is_part_of, is_tag_name};
pub use self::trials::Setting;
use super::rendered::split;
use super::{KeySet, Rendered};
use crate::{Image, Key};

/// How often the search goes on with fewer or further keys.
const MOST_ROUNDS: usize = 8;

pub(super) struct Experiment<'a> {
    rendered: &'a Rendered,
    image: Image<'a>,
    candidates: Candidates<'a>,
}

/// A key whose sentinel showed in a use of the image.
#[derive(Clone, Debug)]
pub(super) struct Reach {
    candidate: Candidate,
    /// The reference with the sentinel in it.
    reference: String,
    /// Whether the sentinel showed in something that is to stay, too.
    pub(super) is_shared: bool,
}

/// For each use that was asked about, the key that reaches it.
pub(super) type Reaches = Vec<Option<Reach>>;

impl Reach {
    pub(super) fn key(&self) -> &Key {
        &self.candidate.key
    }

    fn value_for(&self, wanted: &str, rendered: &str) -> Result<Setting, Problem> {
        let Candidate { key, sentinel, marker, .. } = &self.candidate;
        let value = sentinel::value_for(wanted, sentinel, rendered, marker).map_err(|added| {
            let message = format!("the chart adds `{added}` to `{key}`, so no value there gives {wanted}");
            Problem::new(Code::Unwritable, message).help(
                "limit the tags to those that the chart can run, with `allow-tags` or the strategy `variant`",
            )
        })?;
        Ok((key.clone(), value))
    }
}

impl<'a> Experiment<'a> {
    pub(super) fn new(rendered: &'a Rendered, image: Image<'a>) -> Self {
        Self { rendered, image, candidates: Candidates::of(rendered) }
    }

    /// Finds the key that gives each use its tag, preferring keys that change nothing else. With `may_share`
    /// the first key found is enough. The host judges whether a shared key may be written.
    pub(super) fn tag_keys(&self, uses: &[&ImageUse], may_share: bool) -> Reaches {
        let (reaches, _) = self.search(uses, may_share, Vec::new());
        let keys = distinct_keys(&reaches);
        if keys.len() < 2 || reaches.iter().flatten().any(|reach| !reach.candidate.text.is_empty()) {
            return reaches;
        }
        // All the keys found are empty, so look for fewer keys that serve the same uses. A new key for each
        // component would override a common key, which also serves components that are switched on later.
        match self.search(uses, false, keys.clone()) {
            (common, true) if distinct_keys(&common).len() < keys.len() => common,
            _ => reaches,
        }
    }

    /// Tries further keys until each use has one that is not shared. The flag says whether that succeeded.
    fn search(&self, uses: &[&ImageUse], may_share: bool, mut left_out: Vec<Key>) -> (Reaches, bool) {
        let required = self.rendered.required_uses(self.image);
        let is_required = |found: &&ImageUse| required.contains(found);
        let (mut tier, mut best) = (Tier::Origin, (0, vec![None; uses.len()]));
        for _ in 0..MOST_ROUNDS {
            let (mut reaches, rejected) =
                self.probe(Role::Tag, uses, &|it| it.tier <= tier && !left_out.contains(&it.key));
            left_out.extend(rejected);
            for (_, reach) in uses.iter().zip(&mut reaches).filter(|(found, _)| !is_required(found)) {
                reach.take_if(|reach| reach.is_shared);
            }
            let of_required =
                || uses.iter().zip(&reaches).filter(|(found, _)| is_required(found)).map(|it| it.1);
            let shared: Vec<_> =
                of_required().flatten().filter(|it| it.is_shared).map(|it| it.key().clone()).collect();
            let reached = of_required().flatten().count();
            if reached == of_required().count() && (shared.is_empty() || may_share) {
                return (reaches, true);
            }
            if reached > best.0 {
                best = (reached, reaches);
            }
            tier = match (tier, shared.is_empty()) {
                (Tier::Origin, _) => Tier::Override,
                (Tier::Override, true) => Tier::Remote,
                (Tier::Remote, true) => break,
                (tier, false) => tier,
            };
            left_out.extend(shared);
        }
        (best.1, false)
    }

    /// Finds the uses that take their tag from a key that the rule names.
    pub(super) fn reaches_of(&mut self, key_set: &KeySet, uses: &[&ImageUse]) -> Reaches {
        let (mut reaches, _) = self.probe(Role::Tag, uses, &|it| it.tier == Tier::Origin);
        reaches.iter_mut().for_each(|reach| _ = reach.take_if(|reach| *reach.key() != key_set.version));
        if reaches.iter().any(Option::is_some) {
            return reaches;
        }
        self.these_keys(std::slice::from_ref(&key_set.version), uses)
    }

    /// Finds the uses that take their tag from one of `keys`, when only those keys are set.
    pub(super) fn these_keys(&mut self, keys: &[Key], uses: &[&ImageUse]) -> Reaches {
        keys.iter().for_each(|key| _ = self.candidates.add(key.clone(), Role::Tag, Tier::Remote));
        self.probe(Role::Tag, uses, &|it| keys.contains(&it.key)).0
    }

    /// Which uses take their tags from keys that hold one now.
    pub(super) fn held_keys(&self, uses: &[&ImageUse]) -> Reaches {
        self.probe(Role::Tag, uses, &|it| it.tier == Tier::Origin && !it.text.is_empty()).0
    }

    /// The keys that give some uses their digests. `named` is the one that the rule names.
    pub(super) fn digest_keys(&mut self, uses: &[&ImageUse], named: Option<&Key>) -> Reaches {
        if let Some(key) = named {
            self.candidates.add(key.clone(), Role::Digest, Tier::Remote);
        }
        let is_tried = |it: &Candidate| named.map_or(it.tier < Tier::Remote, |key| it.key == *key);
        let (mut reaches, _) = self.probe(Role::Digest, uses, &is_tried);
        // The digest can follow the tag instead.
        let is_avoidable = |reach: &mut Reach| reach.is_shared && reach.candidate.text.is_empty();
        reaches.iter_mut().for_each(|reach| _ = reach.take_if(is_avoidable));
        reaches
    }

    /// Runs one trial, with a sentinel in each candidate that has `role` and passes `is_tried`. Returns the
    /// key that reaches each use, and the keys that the chart rejected.
    fn probe(
        &self,
        role: Role,
        uses: &[&ImageUse],
        is_tried: &dyn Fn(&Candidate) -> bool,
    ) -> (Reaches, Vec<Key>) {
        let all = &self.candidates.all;
        let tried: Vec<_> = all.iter().filter(|it| it.role == role && is_tried(it)).collect();
        if tried.is_empty() {
            return (vec![None; uses.len()], Vec::new());
        }
        // Many charts print a digest in place of the tag.
        let pins =
            all.iter().filter(|it| role == Role::Tag && it.role == Role::Digest && !it.text.is_empty());
        let unpinned = pins.map(|it| (it.key.clone(), String::new()));
        let settings: Vec<_> =
            unpinned.chain(tried.iter().map(|it| (it.key.clone(), it.sentinel.clone()))).collect();
        let (shown, rejected) = trials::run(self.rendered, &settings);

        let own: Vec<_> = uses.iter().map(|found| self.counterpart(found, &shown)).collect();
        let reach = |found: &Option<&ImageUse>| {
            let reference = &found.as_ref()?.reference;
            let candidate = (*tried.iter().find(|it| reference.contains(&it.marker))?).clone();
            let is_other = |it: &&ImageUse| !own.contains(&Some(it)) && (it.is_whole || !self.is_ours(it));
            let is_shared = shown.iter().filter(is_other).any(|it| it.reference.contains(&candidate.marker));
            Some(Reach { candidate, reference: reference.clone(), is_shared })
        };
        (own.iter().map(reach).collect(), rejected)
    }

    /// Finds a use again in a trial's render. Its id changes if the resource's name holds the tag, and then
    /// the use is matched by its position.
    fn counterpart<'t>(&self, found: &ImageUse, trial: &'t [ImageUse]) -> Option<&'t ImageUse> {
        trial.iter().find(|it| it.id == found.id).or_else(|| {
            let (before, after): (_, Vec<_>) =
                (self.rendered.uses_of(self.image), trial.iter().filter(|it| self.is_ours(it)).collect());
            after
                .get(before.iter().position(|it| *it == found)?)
                .copied()
                .filter(|_| before.len() == after.len())
        })
    }

    fn is_ours(&self, found: &ImageUse) -> bool {
        self.image.is(split(&found.reference).0)
    }
}

fn distinct_keys(reaches: &Reaches) -> Vec<Key> {
    let mut keys = Vec::new();
    for key in reaches.iter().flatten().map(Reach::key) {
        if !keys.contains(key) {
            keys.push(key.clone());
        }
    }
    keys
}

/// The values that make one use show a change. Empty: no key reaches it.
pub(super) fn settings(
    found: &ImageUse,
    (tag, digest): (Option<&Reach>, Option<&Reach>),
    change: &Change,
) -> Result<Vec<Setting>, Problem> {
    let is_pinned_inline = tag.is_some_and(|reach| reach.candidate.text.contains('@'));
    let digest = digest.filter(|reach| !(is_pinned_inline && reach.candidate.text.is_empty()));
    let unpinned = |reach: &Reach| reach.reference.split('@').next().unwrap_or_default().to_owned();
    let mut settings = Vec::new();
    if let Some((reach, digest)) = digest.zip(change.digest.as_ref()) {
        settings.push(reach.value_for(&format!("{}@{digest}", unpinned(reach)), &reach.reference)?);
    }
    // A key that the chart joins to the name with `@` takes no tag.
    if let Some(reach) = tag.filter(|reach| unpinned(reach).contains(&reach.candidate.marker)) {
        let version =
            if settings.is_empty() || is_pinned_inline { change.version() } else { change.tag.clone() };
        settings.insert(
            0,
            reach.value_for(&format!("{}:{version}", split(&found.reference).0), &unpinned(reach))?,
        );
    }
    Ok(settings)
}
