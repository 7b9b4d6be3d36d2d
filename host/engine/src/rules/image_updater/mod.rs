//! Rules from Argo CD Image Updater's `ImageUpdater` resources.

mod settings;

use tagwright_syntax::Code;

use std::cmp::Reverse;

use serde_json::Value;

pub(super) use self::settings::field_for;
use super::field::Field;
use super::selector::{self, Selector};
use super::{Draft, Remarks, Setting};
use crate::ResourceId;
use crate::documents::Metadata;
use crate::problem::{Finding, Problem, Stop};

pub(super) const KIND: &str = "argocd-image-updater.argoproj.io/ImageUpdater";
/// The only kind that it selects.
pub(super) const APPLICATION: &str = "argoproj.io/Application";

const SPEC_FIELDS: [&str; 5] =
    ["applicationRefs", "commonUpdateSettings", "imagesVerification", "writeBackConfig", "namespace"];
const REF_FIELDS: [&str; 7] = [
    "namePattern",
    "labelSelectors",
    "useAnnotations",
    "images",
    "commonUpdateSettings",
    "imagesVerification",
    "writeBackConfig",
];

pub(super) struct ImageUpdater {
    pub(super) id: ResourceId,
    /// The most exact first.
    refs: Vec<Ref>,
    /// What fails the whole resource.
    fault: Option<Stop>,
}

/// An item of `applicationRefs`.
struct Ref {
    selector: Selector,
    /// Set if its label selector is invalid. It then goes by names alone, and claims nothing.
    doubt: Option<Stop>,
    score: usize,
    images: Images,
}

enum Images {
    Listed(Vec<Draft>),
    /// With the settings that the entry adds to each, or why it refuses them all.
    Annotated(Result<Vec<Setting>, Problem>),
}

/// What an `ImageUpdater` makes of one Application.
pub(super) struct Claim {
    pub(super) drafts: Vec<Draft>,
    pub(super) uses_annotations: bool,
}

impl ImageUpdater {
    pub(super) fn read(id: &ResourceId, spec: &Field<'_>, remarks: &mut Remarks) -> Self {
        let mut updater = Self { id: id.clone(), refs: Vec::new(), fault: None };
        let stray = spec.expect(&SPEC_FIELDS, &mut remarks.findings).err();
        updater.fault = stray.map(Problem::refused);
        let list = spec.get("applicationRefs");
        let items = remarks.filled(id, &list, "add one with a `namePattern` and `images`");
        for (index, item) in items.iter().enumerate() {
            match Ref::read(spec, item, &mut remarks.findings) {
                Ok(read) => updater.refs.push(read),
                Err(problem) => {
                    remarks.refuse(id, &item.get("images"), "imageName", problem.clone());
                    updater.fault.get_or_insert(problem.refused());
                }
            }
            let pattern = item.get("namePattern");
            if items.iter().take(index).any(|earlier| earlier.value["namePattern"] == *pattern.value) {
                let help = "Image Updater's CRD rejects that; spell one differently, or merge them";
                remarks.findings.push(pattern.invalid("is that of an earlier entry", help).warning());
            }
        }
        updater.refs.sort_by_key(|entry| Reverse(entry.score));
        updater
    }

    /// The best matching entry that has images. `annotated` is what the Application's own annotations ask
    /// for. None: no entry matches.
    pub(super) fn claim(&self, application: &Metadata, annotated: &[Draft]) -> Option<Claim> {
        let matching = || self.refs.iter().filter(|entry| entry.selector.matches(application));
        let valid = || matching().filter(|entry| entry.doubt.is_none());
        let has_images = |entry: &&Ref| matches!(entry.images, Images::Listed(_)) || !annotated.is_empty();
        let chosen =
            valid().find(has_images).inspect(|entry| entry.selector.mark_used()).or(valid().next())?;
        // The Application may have been meant for a better entry, with other limits.
        let doubt = matching().filter(|entry| entry.score >= chosen.score).find_map(|it| it.doubt.as_ref());
        let added = match &chosen.images {
            Images::Listed(_) => Ok(Vec::new()),
            Images::Annotated(added) => added.clone(),
        };
        let uses_annotations = matches!(chosen.images, Images::Annotated(_));
        let adopt = |draft: &Draft| {
            let mut draft = Draft {
                is_wide: !uses_annotations && chosen.selector.is_wider_than(&application.id.name),
                resource: Some(self.id.clone()),
                fault: self.fault.as_ref().or(doubt).or(draft.fault.as_ref()).cloned(),
                ..draft.clone()
            };
            draft.take(added.clone());
            draft
        };
        let drafts = chosen.drafts(annotated).iter().map(adopt).collect();
        Some(Claim { drafts, uses_annotations })
    }

    pub(super) fn unused(&self) -> Vec<Finding> {
        selector::unused(
            &self.id,
            "Application",
            self.refs.iter().filter(|it| it.doubt.is_none()).map(|it| &it.selector),
        )
    }
}

impl Ref {
    fn read(spec: &Field<'_>, item: &Field<'_>, findings: &mut Vec<Finding>) -> Result<Self, Problem> {
        item.expect(&REF_FIELDS, findings)?;
        let (pattern, labels) = (item.get("namePattern"), item.get("labelSelectors"));
        let score = score(pattern.required("\"shop-*\"")?, &labels);
        selector::pattern(&pattern)?;
        let selector = Selector::new(item, &pattern, &labels);
        let selector = match require_no_other_selector(item).and(selector) {
            Ok(selector) => selector,
            Err(problem) => {
                let message = format!("{}, so this entry matches nothing", problem.message);
                findings.push(Problem { message, ..problem.clone() }.warning());
                let selector = Selector::new(item, &pattern, &Field { value: &Value::Null, ..labels })?;
                return Ok(Self {
                    selector,
                    doubt: Some(problem.refused()),
                    score,
                    images: Images::Listed(Vec::new()),
                });
            }
        };
        let images = if item.get("useAnnotations").switch()? == Some(true) {
            let (general, own) = (spec.get("imagesVerification"), item.get("imagesVerification"));
            if general.is_set() && !own.is_set() {
                let problem = Problem::new(Code::MisplacedSetting, "as in Image Updater, `spec.imagesVerification` does not reach an entry with `useAnnotations`")
                    .help("give the entry an `imagesVerification` of its own, which may have `enabled: false`");
                findings.push(problem.at(item.origin()).warning());
            }
            Images::Annotated(settings::verification(&[item], findings))
        } else {
            Images::Listed(settings::drafts(spec, item, findings)?)
        };
        Ok(Self { selector, doubt: None, score, images })
    }

    fn drafts<'a>(&'a self, annotated: &'a [Draft]) -> &'a [Draft] {
        match &self.images {
            Images::Listed(drafts) => drafts,
            Images::Annotated(_) => annotated,
        }
    }
}

/// A misspelled `labelSelectors` that was passed over would select more than was meant.
fn require_no_other_selector(item: &Field<'_>) -> Result<(), Problem> {
    let is_selector =
        |name: &str| ["label", "selector"].iter().any(|word| name.to_lowercase().contains(word));
    match item.entries()?.iter().find(|field| field.name != "labelSelectors" && is_selector(field.name)) {
        Some(stray) => Err(stray.invalid("selects nothing", "write `labelSelectors`")),
        None => Ok(()),
    }
}

/// How exact an entry is, in Image Updater's points.
fn score(pattern: &str, labels: &Field<'_>) -> usize {
    let (mut literals, mut rest) = (0, pattern);
    let count = |text: &str| text.chars().filter(|c| !matches!(c, '*' | '?')).count();
    while let Some((before, (_set, after))) =
        rest.split_once('[').and_then(|(before, set)| Some((before, set.split_once(']')?)))
    {
        literals += count(before);
        rest = after;
    }
    let terms = labels.get("matchLabels").entries().map_or(0, |labels| labels.len())
        + labels.get("matchExpressions").items().map_or(0, |expressions| expressions.len());
    1_000_000 * usize::from(!pattern.contains(['*', '?', '[', ']']))
        + 10_000 * usize::from(labels.is_set())
        + 100 * terms
        + literals
        + count(rest)
}
