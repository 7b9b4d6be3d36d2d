//! The needs that take one question each: those for images, last-written tags and live objects.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tagwright::{Answer, Build, Code, Facts, Failure, Image, Need};
use tagwright_syntax::is_digest;
use tagwright_yaml::as_document;

use super::Parent;
use super::messages::{Question, Reply, Topic, malformed};

pub(super) fn fetch(parent: &Parent, run: u64, provides: &[Topic], needs: &[Need], facts: &mut Facts) {
    let offered =
        |need| question(need).filter(|(topic, _)| provides.contains(topic)).map(|(_, it)| (need, it));
    let asked: Vec<_> = needs.iter().filter_map(offered).collect();
    let lines = parent.ask(Some(run), asked.iter().map(|(_, question)| question));
    for ((need, question), line) in asked.iter().zip(lines) {
        if let Err(failure) = record(need, &Said { question, line }, facts) {
            facts.fail(need, failure);
        }
    }
}

fn question(need: &Need) -> Option<(Topic, Question<'_>)> {
    Some(match need {
        Need::Tags(image) => (Topic::Images, Question::Tags { image: image.into() }),
        Need::Digest(image, tag) => (Topic::Images, Question::Digest { image: image.into(), tag }),
        Need::Build(image, tag) => (Topic::Images, Question::Build { image: image.into(), tag }),
        Need::LastWritten(key) => (Topic::LastWritten, Question::LastWritten { key }),
        Need::Resources(it) => {
            (Topic::Resources, Question::Resources { namespace: &it.namespace, name: &it.name })
        }
        _ => return None,
    })
}

struct Said<'a> {
    question: &'a Question<'a>,
    line: Option<Vec<u8>>,
}

impl Said<'_> {
    /// Hands on the value, or none if it is absent, unless the need is left to this process.
    fn take<T: DeserializeOwned>(
        &self,
        is_valid: fn(&T) -> bool,
        keep: impl FnOnce(Option<T>) -> Answer<()>,
    ) -> Answer<()> {
        match Reply::read(self.line.as_deref(), self.question)? {
            Reply::Value(value) if is_valid(&value) => keep(Some(value)),
            Reply::Value(_) => Err(malformed(self.question)),
            Reply::Absent => keep(None),
            Reply::Left => Ok(()),
        }
    }
}

fn record(need: &Need, said: &Said<'_>, facts: &mut Facts) -> Answer<()> {
    match need {
        Need::Tags(image) => said.take(|_| true, |tags| set_tags(image, tags, facts)),
        Need::Digest(image, tag) => said.take(
            |digest: &String| is_digest(digest),
            |digest| {
                facts.set_digest(image, tag, Ok(digest));
                Ok(())
            },
        ),
        Need::Build(image, tag) => {
            said.take(|build: &Build| is_digest(&build.digest), |build| set_build(image, tag, build, facts))
        }
        Need::LastWritten(key) => said.take(
            |tag: &String| !tag.is_empty(),
            |tag| {
                facts.set_last_written(key, Ok(tag));
                Ok(())
            },
        ),
        Need::Resources(name) => said.take(
            // A gate would take an object that cannot be read for one that is not there.
            |objects: &Vec<Map<String, Value>>| {
                objects.iter().all(|it| it.get("kind").is_some_and(Value::is_string))
            },
            |objects| {
                let texts = objects.into_iter().flatten().map(|object| as_document(&object.into()));
                facts.set_resources(name, Ok(texts.collect()));
                Ok(())
            },
        ),
        _ => Ok(()),
    }
}

fn set_tags(image: &Image, tags: Option<Vec<String>>, facts: &mut Facts) -> Answer<()> {
    let tags = tags.ok_or_else(|| {
        Failure::new(Code::RepositoryNotFound, format!("there is no repository {}", image.name))
            .help("check the image's name")
    })?;
    facts.set_tags(image, Ok(tags));
    Ok(())
}

/// What gates learn from a build must be true of the digest that is written.
fn set_build(image: &Image, tag: &str, build: Option<Build>, facts: &mut Facts) -> Answer<()> {
    let known = facts.digest(image, tag).and_then(|it| it.as_ref().ok()?.as_deref());
    if let (Some(build), Some(known)) = (&build, known.or(is_digest(tag).then_some(tag)))
        && build.digest != known
    {
        let message = format!("{}:{tag} is {known}, but its build is that of {}", image.name, build.digest);
        return Err(
            Failure::new(Code::RegistryBadAnswer, message).help("try again; the tag may have just moved")
        );
    }
    facts.set_build(image, tag, Ok(build));
    Ok(())
}
