//! Answering the needs of one fetch, with nothing asked twice.

use std::hash::Hash;
use std::sync::Arc;

use tagwright_facts::{Answer, Build, Facts, Failure, Need, Signed};
use tagwright_syntax::{is_digest, is_tag};
use tokio::sync::OnceCell;

use crate::images::{self, Content, Target};
use crate::listing;
use crate::once::Shared;
use crate::session::Session;
use crate::signatures::Signatures;

/// What became of one need.
pub(crate) enum Reply {
    Tags(Answer<Vec<String>>),
    Digest(Answer<Option<String>>),
    /// With the tag's digest, if that was learned on the way.
    Build(Option<Option<String>>, Answer<Option<Build>>),
    Signed(Answer<Signed>),
}

impl Reply {
    pub(crate) fn record(self, need: &Need, facts: &mut Facts) {
        match (self, need) {
            (Self::Tags(tags), Need::Tags(image)) => facts.set_tags(image, tags),
            (Self::Digest(digest), Need::Digest(image, tag)) => facts.set_digest(image, tag, digest),
            (Self::Build(digest, build), Need::Build(image, tag)) => {
                if let Some(digest) = digest {
                    facts.set_digest(image, tag, Ok(digest));
                }
                facts.set_build(image, tag, build);
            }
            (Self::Signed(signed), Need::Signatures(image, asked)) => {
                facts.set_signed(image, asked, signed.map(Arc::new))
            }
            _ => {}
        }
    }
}

type Memo<K, T> = Shared<K, OnceCell<Answer<T>>>;

/// One repository for the length of one fetch. Two spellings of an image share it.
pub(crate) struct Round {
    session: Arc<Session>,
    signatures: Arc<Signatures>,
    tags: Memo<(), Vec<String>>,
    targets: Memo<String, Option<Target>>,
    contents: Memo<String, Content>,
}

impl Round {
    pub(crate) fn new(session: Arc<Session>, signatures: Arc<Signatures>) -> Self {
        Self {
            session,
            signatures,
            tags: Memo::default(),
            targets: Memo::default(),
            contents: Memo::default(),
        }
    }

    /// `known` is the digest that the facts already hold for the need's tag.
    pub(crate) async fn reply(&self, need: &Need, known: Option<Option<String>>) -> Reply {
        let _turn = self.session.turn().await;
        // Boxed, so that the many needs that wait their turn stay small.
        Box::pin(self.work(need, known)).await
    }

    async fn work(&self, need: &Need, known: Option<Option<String>>) -> Reply {
        match need {
            Need::Digest(_, tag) => Reply::Digest(self.target(tag).await.map(|it| it.map(|it| it.digest))),
            Need::Build(_, tag) => self.build(tag, known).await,
            Need::Signatures(image, asked) => {
                Reply::Signed(self.signatures.verify(&self.session, image.grant.as_deref(), asked).await)
            }
            _ => Reply::Tags(once(&self.tags, (), listing::tags(&self.session)).await),
        }
    }

    async fn target(&self, tag: &str) -> Answer<Option<Target>> {
        if !is_tag(tag) && !is_digest(tag) {
            return Ok(None);
        }
        once(&self.targets, tag.to_owned(), images::resolve(&self.session, tag)).await
    }

    async fn content(&self, target: &Target) -> Answer<Content> {
        once(&self.contents, target.digest.clone(), images::content(&self.session, target)).await
    }

    async fn build(&self, tag: &str, known: Option<Option<String>>) -> Reply {
        let target = match known {
            Some(digest) => Ok(digest.map(|digest| Target { digest, manifest: None })),
            None => self.target(tag).await,
        };
        let target = match target {
            Ok(Some(target)) => target,
            Ok(None) => return Reply::Build(Some(None), Ok(None)),
            Err(failure) => return Reply::Build(None, Err(failure)),
        };
        match self.settle(tag, target.clone()).await {
            Ok((digest, Content::Image(build))) => Reply::Build(Some(Some(digest)), Ok(Some(build))),
            Ok((digest, Content::Other)) => Reply::Build(Some(Some(digest)), Ok(None)),
            Ok((_, Content::Gone)) => Reply::Build(Some(None), Ok(None)),
            Err(failure) => {
                let message = format!("{} (tag {tag})", failure.message);
                Reply::Build(
                    Some(Some(target.digest)),
                    Err(Failure::new(failure.code, message).help(failure.help)),
                )
            }
        }
    }

    /// A digest that leads nowhere does not show that its tag is gone: the tag may have moved since,
    /// or the registry named the wrong digest. So the tag itself has the last word.
    async fn settle(&self, tag: &str, target: Target) -> Answer<(String, Content)> {
        let content = self.content(&target).await?;
        if matches!(content, Content::Gone)
            && is_tag(tag)
            && let Some(now) = images::download(&self.session, tag).await?
        {
            let content = images::content(&self.session, &now).await?;
            return Ok((now.digest, content));
        }
        Ok((target.digest, content))
    }
}

async fn once<K: Eq + Hash, T: Clone>(
    memo: &Memo<K, T>,
    key: K,
    make: impl Future<Output = Answer<T>>,
) -> Answer<T> {
    let cell = memo.get(key, OnceCell::new);
    cell.get_or_init(|| make).await.clone()
}
