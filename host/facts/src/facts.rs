//! The answers of one run.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::streak::{Observation, Streak};
use crate::{
    Answer, Build, Checkout, Failure, File, FileLine, Image, Need, Render, Rendered, RepoPath, ResourceName,
    Signed, StoredFile, Verification,
};

/// Everything that one run has been told. Each getter gives none while its need is unanswered.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    tags: HashMap<Image, Answer<Arc<[String]>>>,
    digests: ByTag<String>,
    builds: ByTag<Build>,
    files: HashMap<RepoPath, Answer<File>>,
    names: HashMap<RepoPath, Answer<Vec<String>>>,
    last_written: HashMap<String, Answer<Option<String>>>,
    contents: HashMap<RepoPath, Answer<Arc<[StoredFile]>>>,
    renders: HashMap<Arc<Render>, Answer<Rendered>>,
    signatures: HashMap<Image, HashMap<Verification, Answer<Arc<Signed>>>>,
    resources: HashMap<ResourceName, Answer<Vec<String>>>,
    streaks: HashMap<Observation, Answer<Vec<Streak>>>,
    commit_times: HashMap<FileLine, Answer<Option<Timestamp>>>,
    checkouts: BTreeSet<Checkout>,
    pending: HashSet<Need>,
}

type ByTag<T> = HashMap<Image, HashMap<String, Answer<Option<T>>>>;

impl Facts {
    /// Answers [`Need::Tags`].
    pub fn set_tags(&mut self, image: &Image, tags: Answer<Vec<String>>) {
        self.share_tags(image, tags.map(Arc::from));
    }

    /// The same without a copy, for a listing that is kept from run to run.
    pub fn share_tags(&mut self, image: &Image, tags: Answer<Arc<[String]>>) {
        self.tags.insert(image.clone(), tags);
    }

    /// The answer to [`Need::Tags`].
    pub fn tags(&self, image: &Image) -> Option<&Answer<Arc<[String]>>> {
        self.tags.get(image)
    }

    /// Answers [`Need::Digest`]; none if the tag is gone or is no image. A build that this proves
    /// stale is forgotten.
    pub fn set_digest(&mut self, image: &Image, tag: &str, digest: Answer<Option<String>>) {
        if let (Ok(now), Some(Ok(Some(build)))) = (&digest, self.build(image, tag))
            && now.as_ref() != Some(&build.digest)
        {
            self.builds.entry(image.clone()).or_default().remove(tag);
        }
        self.digests.entry(image.clone()).or_default().insert(tag.to_owned(), digest);
    }

    /// The answer to [`Need::Digest`].
    pub fn digest(&self, image: &Image, tag: &str) -> Option<&Answer<Option<String>>> {
        self.digests.get(image)?.get(tag)
    }

    /// Answers [`Need::Build`]; none if the tag is gone or is no image.
    pub fn set_build(&mut self, image: &Image, tag: &str, build: Answer<Option<Build>>) {
        self.builds.entry(image.clone()).or_default().insert(tag.to_owned(), build);
    }

    /// The answer to [`Need::Build`].
    pub fn build(&self, image: &Image, tag: &str) -> Option<&Answer<Option<Build>>> {
        self.builds.get(image)?.get(tag)
    }

    /// Answers [`Need::File`].
    pub fn set_file(&mut self, path: &RepoPath, file: Answer<File>) {
        self.files.insert(path.clone(), file);
    }

    /// Every file that was given, with how it was asked for.
    pub fn files(&self) -> impl Iterator<Item = (&RepoPath, &File)> {
        self.files.iter().filter_map(|(path, file)| Some((path, file.as_ref().ok()?)))
    }

    /// The answer to [`Need::File`].
    pub fn file(&self, path: &RepoPath) -> Option<&Answer<File>> {
        self.files.get(path)
    }

    /// Answers [`Need::Names`], with names from the repository's root; a folder's ends in `/`.
    pub fn set_names(&mut self, pattern: &RepoPath, names: Answer<Vec<String>>) {
        self.names.insert(pattern.clone(), names);
    }

    /// The answer to [`Need::Names`].
    pub fn names(&self, pattern: &RepoPath) -> Option<&Answer<Vec<String>>> {
        self.names.get(pattern)
    }

    /// Answers [`Need::LastWritten`].
    pub fn set_last_written(&mut self, key: &str, tag: Answer<Option<String>>) {
        self.last_written.insert(key.to_owned(), tag);
    }

    /// The answer to [`Need::LastWritten`].
    pub fn last_written(&self, key: &str) -> Option<&Answer<Option<String>>> {
        self.last_written.get(key)
    }

    /// Answers [`Need::Contents`].
    pub fn set_contents(&mut self, path: &RepoPath, files: Answer<Vec<StoredFile>>) {
        self.contents.insert(path.clone(), files.map(Arc::from));
    }

    /// The answer to [`Need::Contents`].
    pub fn contents(&self, path: &RepoPath) -> Option<&Answer<Arc<[StoredFile]>>> {
        self.contents.get(path)
    }

    /// Answers [`Need::Render`].
    pub fn set_rendered(&mut self, render: &Arc<Render>, rendered: Answer<Rendered>) {
        self.renders.insert(Arc::clone(render), rendered);
    }

    /// The answer to [`Need::Render`].
    pub fn rendered(&self, render: &Render) -> Option<&Answer<Rendered>> {
        self.renders.get(render)
    }

    /// The renders that gave an output, in no order.
    pub fn successful_renders(&self) -> impl Iterator<Item = &Render> {
        self.renders.iter().filter(|(_, answer)| answer.is_ok()).map(|(render, _)| &**render)
    }

    /// Answers [`Need::Signatures`].
    pub fn set_signed(&mut self, image: &Image, asked: &Verification, signed: Answer<Arc<Signed>>) {
        self.signatures.entry(image.clone()).or_default().insert(asked.clone(), signed);
    }

    /// The answer to [`Need::Signatures`].
    pub fn signed(&self, image: &Image, asked: &Verification) -> Option<&Answer<Arc<Signed>>> {
        self.signatures.get(image)?.get(asked)
    }

    /// Answers [`Need::Resources`].
    pub fn set_resources(&mut self, name: &ResourceName, objects: Answer<Vec<String>>) {
        self.resources.insert(name.clone(), objects);
    }

    /// The answer to [`Need::Resources`].
    pub fn resources(&self, name: &ResourceName) -> Option<&Answer<Vec<String>>> {
        self.resources.get(name)
    }

    /// Answers [`Need::Streaks`].
    pub fn set_streaks(&mut self, observation: &Observation, streaks: Answer<Vec<Streak>>) {
        self.streaks.insert(observation.clone(), streaks);
    }

    /// The answer to [`Need::Streaks`].
    pub fn streaks(&self, observation: &Observation) -> Option<&Answer<Vec<Streak>>> {
        self.streaks.get(observation)
    }

    /// Answers [`Need::CommitTime`]; none if what stands there is not committed.
    pub fn set_commit_time(&mut self, line: &FileLine, time: Answer<Option<Timestamp>>) {
        self.commit_times.insert(line.clone(), time);
    }

    /// The answer to [`Need::CommitTime`].
    pub fn commit_time(&self, line: &FileLine) -> Option<&Answer<Option<Timestamp>>> {
        self.commit_times.get(line)
    }

    /// Records a repository that was read, for the plan to list.
    pub fn add_checkout(&mut self, checkout: Checkout) {
        self.checkouts.insert(checkout);
    }

    /// The repositories that were read, in order.
    pub fn checkouts(&self) -> impl Iterator<Item = &Checkout> {
        self.checkouts.iter()
    }

    /// Answers any need with a failure.
    pub fn fail(&mut self, need: &Need, failure: Failure) {
        match need {
            Need::Tags(image) => self.set_tags(image, Err(failure)),
            Need::Digest(image, tag) => self.set_digest(image, tag, Err(failure)),
            Need::Build(image, tag) => self.set_build(image, tag, Err(failure)),
            Need::File(path) => self.set_file(path, Err(failure)),
            Need::Names(pattern) => self.set_names(pattern, Err(failure)),
            Need::LastWritten(key) => self.set_last_written(key, Err(failure)),
            Need::Contents(path) => self.set_contents(path, Err(failure)),
            Need::Render(render) => self.set_rendered(render, Err(failure)),
            Need::Signatures(image, asked) => self.set_signed(image, asked, Err(failure)),
            Need::Resources(name) => self.set_resources(name, Err(failure)),
            Need::Streaks(observation) => self.set_streaks(observation, Err(failure)),
            Need::CommitTime(line) => self.set_commit_time(line, Err(failure)),
        }
    }

    /// Says that an answer is on its way, and that the run is not to wait for it. The images that depend
    /// on it are held as `pending`, and so are those that cannot be written without them. The others finish.
    pub fn postpone(&mut self, need: &Need) {
        self.pending.insert(need.clone());
    }

    /// Whether a need was postponed, and still has no answer.
    pub fn is_pending(&self, need: &Need) -> bool {
        !self.pending.is_empty() && self.pending.contains(need) && !self.answers(need)
    }

    /// Takes over the answer to a need, if `other` has one.
    pub fn copy_answer(&mut self, need: &Need, other: &Self) {
        _ = match need {
            Need::Tags(image) => other.tags(image).map(|it| self.share_tags(image, it.clone())),
            Need::Digest(image, tag) => {
                other.digest(image, tag).map(|it| self.set_digest(image, tag, it.clone()))
            }
            Need::Build(image, tag) => {
                other.build(image, tag).map(|it| self.set_build(image, tag, it.clone()))
            }
            Need::File(path) => other.file(path).map(|it| self.set_file(path, it.clone())),
            Need::Names(pattern) => other.names(pattern).map(|it| self.set_names(pattern, it.clone())),
            Need::LastWritten(key) => {
                other.last_written(key).map(|it| self.set_last_written(key, it.clone()))
            }
            Need::Contents(path) => {
                other.contents(path).map(|it| _ = self.contents.insert(path.clone(), it.clone()))
            }
            Need::Render(render) => other.rendered(render).map(|it| self.set_rendered(render, it.clone())),
            Need::Signatures(image, asked) => {
                other.signed(image, asked).map(|it| self.set_signed(image, asked, it.clone()))
            }
            Need::Resources(name) => other.resources(name).map(|it| self.set_resources(name, it.clone())),
            Need::Streaks(seen) => other.streaks(seen).map(|it| self.set_streaks(seen, it.clone())),
            Need::CommitTime(line) => {
                other.commit_time(line).map(|it| self.set_commit_time(line, it.clone()))
            }
        };
    }

    /// Whether a need has an answer, be it a failure.
    pub fn answers(&self, need: &Need) -> bool {
        match need {
            Need::Tags(image) => self.tags(image).is_some(),
            Need::Digest(image, tag) => self.digest(image, tag).is_some(),
            Need::Build(image, tag) => self.build(image, tag).is_some(),
            Need::File(path) => self.file(path).is_some(),
            Need::Names(pattern) => self.names(pattern).is_some(),
            Need::LastWritten(key) => self.last_written(key).is_some(),
            Need::Contents(path) => self.contents(path).is_some(),
            Need::Render(render) => self.rendered(render).is_some(),
            Need::Signatures(image, asked) => self.signed(image, asked).is_some(),
            Need::Resources(name) => self.resources(name).is_some(),
            Need::Streaks(observation) => self.streaks(observation).is_some(),
            Need::CommitTime(line) => self.commit_time(line).is_some(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_tag_must_be_asked_about_again() {
        let (image, mut facts) = (Image::new("registry.example/api"), Facts::default());
        facts.set_build(&image, "dev", Ok(Some(Build::new("sha256:a"))));
        facts.set_digest(&image, "dev", Ok(Some("sha256:a".into())));
        assert!(facts.answers(&Need::Build(image.clone(), "dev".into())));
        facts.set_digest(&image, "dev", Ok(Some("sha256:b".into())));
        assert!(!facts.answers(&Need::Build(image, "dev".into())));
    }
}
