//! Setter comments: `# {"$imagepolicy": "NAMESPACE:NAME[:name|:tag|:digest]"}`.

use std::collections::BTreeMap;

use serde_json::Value;
use tagwright_syntax::Code;
use tagwright_syntax::is_tag;

use super::policy::Pinning;
use crate::ResourceId;
use crate::documents::{Location, Resource, SETTER};
use crate::problem::{Finding, Problem};
use crate::rules::{Draft, Setting};

/// The policy that a comment names.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Marker {
    pub(super) namespace: String,
    pub(super) name: String,
}

/// The values of one resource that name one policy.
#[derive(Default)]
pub(super) struct Marks(Vec<Mark>);

#[derive(Clone)]
struct Mark {
    pointer: String,
    /// `image`, `name`, `tag` or `digest`, as writers know them.
    part: &'static str,
    value: String,
}

pub(super) fn read(resource: &Resource, findings: &mut Vec<Finding>) -> BTreeMap<Marker, Marks> {
    let mut found = BTreeMap::<_, Marks>::new();
    for setter in &resource.setters {
        if let Some((marker, part)) = parse(&setter.comment) {
            let mark = Mark { pointer: setter.pointer.clone(), part, value: setter.value.clone() };
            found.entry(marker).or_default().0.push(mark);
        } else {
            let problem = Problem::new(
                Code::UnknownPolicy,
                "the setter comment is malformed, and has no effect",
            )
            .help(
                r#"write `# {"$imagepolicy": "NAMESPACE:NAME"}`, perhaps with `:name`, `:tag` or `:digest`"#,
            );
            findings.push(problem.at(Some(resource.location.descend(&setter.pointer))).warning());
        }
    }
    found
}

/// How a comment would name a policy.
pub(super) fn spell(policy: &ResourceId, default_namespace: &str) -> String {
    format!("{}:{}", policy.namespace.as_deref().unwrap_or(default_namespace), policy.name)
}

fn parse(comment: &str) -> Option<(Marker, &'static str)> {
    let json: Value = serde_json::from_str(comment.trim_start_matches('#')).ok()?;
    let mut words = json[SETTER].as_str()?.splitn(3, ':');
    let mut word = || words.next().filter(|word| !word.is_empty()).map(str::to_owned);
    let marker = Marker { namespace: word()?, name: word()? };
    let part = match words.next() {
        None => "image",
        Some(given) => ["name", "tag", "digest"].into_iter().find(|part| *part == given)?,
    };
    Some((marker, part))
}

impl Marks {
    pub(super) fn first(&self, resource: &Resource) -> Option<Location> {
        self.0.first().map(|mark| resource.location.descend(&mark.pointer))
    }

    pub(super) fn pairs(&self) -> Vec<(String, String)> {
        self.0.iter().map(|mark| (mark.pointer.clone(), mark.part.to_owned())).collect()
    }

    /// A policy's draft for these marks. Flux never puts a digest at `:tag`, so under a policy that pins,
    /// the tags that have no digest marked for them get a draft of their own.
    pub(super) fn drafts(self, draft: &Draft, pinning: &Pinning, resource: &Resource) -> Vec<Draft> {
        // The tag is marked in some other document, and nothing is left to do here.
        if self.0.iter().all(|mark| mark.part == "name" && mark.value == draft.name) {
            return Vec::new();
        }
        let is_bare = |mark: &Mark| match mark.part {
            _ if matches!(pinning, Pinning::Never) => true,
            "tag" => !self.takes_digest(mark),
            "name" if self.has("image") || self.has("digest") => {
                self.beside(mark, "tag").is_some_and(|tag| !self.takes_digest(tag))
            }
            part => part == "name",
        };
        let (bare, pinned): (Vec<_>, Vec<_>) = self.0.iter().cloned().partition(is_bare);
        let mut drafts = Vec::new();
        for (marks, pinning) in [(Self(pinned), pinning), (Self(bare), &Pinning::Never)] {
            let mut draft = Draft { marks: marks.pairs(), origin: marks.first(resource), ..draft.clone() };
            match pinning {
                Pinning::Never => {}
                Pinning::IfNotPresent => draft.pins_once = true,
                Pinning::Always(setting) => draft.settings.push(setting.clone()),
            }
            if !marks.has("tag") && !marks.has("image") && draft.setting("constraint").is_none() {
                draft.settings.extend(fixed_tag(&draft));
            }
            drafts.extend(Some(draft).filter(|draft| !draft.marks.is_empty()));
        }
        drafts
    }

    fn has(&self, part: &str) -> bool {
        self.0.iter().any(|mark| mark.part == part)
    }

    /// Whether a digest is marked beside a tag, or away from every tag.
    fn takes_digest(&self, tag: &Mark) -> bool {
        let is_loose = |mark: &Mark| mark.part == "digest" && self.beside(mark, "tag").is_none();
        self.beside(tag, "digest").is_some() || self.0.iter().any(is_loose)
    }

    fn beside(&self, mark: &Mark, part: &str) -> Option<&Mark> {
        let parent = |mark: &Mark| mark.pointer.rsplit_once('/').map(|(parent, _)| parent.to_owned());
        self.0.iter().find(|other| other.part == part && parent(other) == parent(mark))
    }
}

/// The one tag that a filter such as `^latest$` admits. It tells the writer whose digest is marked.
fn fixed_tag(draft: &Draft) -> Option<Setting> {
    let filter = draft.setting("allow-tags")?;
    let tag = filter.value.strip_prefix("regexp:^")?.strip_suffix('$')?.replace(r"\.", ".");
    is_tag(&tag).then(|| Setting::new("constraint", &tag, filter.origin.clone()))
}
