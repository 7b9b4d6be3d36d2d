//! Warns of image lists and Keel policies that are slightly misplaced, and would be silently ignored.

use std::iter::repeat;

use serde_json::Value;
use tagwright_syntax::Code;
use tagwright_syntax::pointer;
use tagwright_yaml::Document;

use crate::documents::{DocumentId, Location};
use crate::problem::{Finding, Problem};
use crate::rules::KEEL_POLICY_KEYS;
use crate::{Input, workers};

const LISTS: [&str; 2] = ["/image-list", "/chart-list"];
const ANNOTATIONS: &str = "/metadata/annotations";
/// The maps of a resource that get taken for its annotations.
const NEAR_MISSES: [&str; 5] =
    ["/metadata", "/metadata/labels", "/metadata/annotation", "/annotations", "/spec/annotations"];
/// Where pod templates are. One without containers, as in an ApplicationSet, may validly hold an image list.
const TEMPLATES: [&str; 2] = ["/spec/template", "/spec/jobTemplate/spec/template"];

pub(super) fn in_all(inputs: &[Input]) -> Vec<Finding> {
    let words = || KEEL_POLICY_KEYS.iter().chain(&LISTS);
    let inputs = inputs.iter().filter(|input| words().any(|word| input.text().contains(word)));
    let documents = inputs.flat_map(|input| input.documents().iter().enumerate().zip(repeat(input)));
    let found = workers::map(documents, |((index, document), input)| {
        let mut findings = Vec::new();
        let id = DocumentId { file: input.name.as_str().into(), index };
        let root = Location { document: id, pointer: String::new(), inner: Vec::new() };
        Search { document, findings: &mut findings }.visit(&root, None);
        for (error, _) in document.duplicates().filter(|(_, entry)| Input::mentions_settings(entry)) {
            let message = format!("a setting has no effect: {error}, and only the later one counts");
            let problem = Problem::new(Code::MisplacedSetting, message).help("merge the two");
            findings.push(problem.at(Some(root.clone())).warning());
        }
        findings
    });
    found.concat()
}

struct Search<'a> {
    document: &'a Document,
    findings: &'a mut Vec<Finding>,
}

/// Why settings are not read, and the fix.
type Reason = (&'static str, &'static str);

const NO_KIND: Reason = ("its resource has no `kind`", "add `apiVersion` and `kind`, spelled just so");
const UNOPENED: Reason = (
    "its resource is in a list that is not opened",
    "separate resources with `---`, or make them the `items` of one `kind: List`",
);
const MISPLACED: Reason =
    ("it is not among the resource's annotations", "move it under the resource's own `metadata.annotations`");

impl Search<'_> {
    /// Looks at what may be a resource or a list of them. The parser bounds the depth.
    fn visit(&mut self, root: &Location, unread: Option<Reason>) {
        let kind = self.get(root, "/kind");
        let kind = kind.as_ref().and_then(Value::as_str);
        for list in ["", "/items"] {
            let is_opened = root.pointer.is_empty() && kind.is_some_and(|kind| kind.ends_with("List"));
            for item in 0..self.document.len(&root.descend(list).pointer).unwrap_or(0) {
                self.visit(&root.descend(&format!("{list}/{item}")), (!is_opened).then_some(UNOPENED));
            }
        }
        let found = match (self.image_list(root, ANNOTATIONS), kind) {
            (Some(list), None) => Some((list, NO_KIND)),
            (Some(list), Some(_)) => unread.map(|reason| (list, reason)),
            (None, Some(_)) => self.misplaced(root).map(|list| (list, MISPLACED)),
            (None, None) => None,
        };
        self.findings.extend(found.map(|(list, (why, help))| {
            let message = format!(
                "this {} list has no effect: {why}",
                if list.pointer.ends_with("chart-list") { "chart" } else { "image" }
            );
            Problem::new(Code::MisplacedSetting, message).help(help).at(Some(list)).warning()
        }));
        self.findings.extend(self.policy_of_pods(root).map(|policy| {
            Problem::new(Code::MisplacedSetting, "Keel's policy has no effect on a pod template")
                .help("move its keys to the workload's own annotations or labels")
                .at(Some(policy))
                .warning()
        }));
    }

    /// Charts often stamp the same labels on both, so one that the workload has too is no mistake.
    fn policy_of_pods(&self, root: &Location) -> Option<Location> {
        let policy = |holder: &Location| {
            let keys = KEEL_POLICY_KEYS
                .iter()
                .flat_map(|key| [ANNOTATIONS, "/metadata/labels"].map(|map| pointer::join(map, key)));
            keys.map(|at| holder.descend(&at)).find(|location| self.get(location, "").is_some())
        };
        if policy(root).is_none() {
            TEMPLATES
                .iter()
                .map(|template| root.descend(template))
                .filter(|template| !self.document.keys(&template.pointer).is_empty())
                .find_map(|template| policy(&template))
        } else {
            None
        }
    }

    fn misplaced(&self, root: &Location) -> Option<Location> {
        let is_of_pods =
            |template: &Location| self.document.len(&template.descend("/spec/containers").pointer).is_some();
        let mut pods = TEMPLATES.iter().map(|template| root.descend(template)).filter(is_of_pods);
        let near = NEAR_MISSES.iter().find_map(|map| self.image_list(root, map));
        near.or_else(|| pods.find_map(|pod| self.image_list(&pod, ANNOTATIONS)))
    }

    fn image_list(&self, root: &Location, map: &str) -> Option<Location> {
        let is_ours =
            |key: &&String| LISTS.iter().any(|list| key.ends_with(list)) && Input::mentions_settings(key);
        Some(root.descend(&pointer::join(
            map,
            self.document.keys(&[&root.pointer, map].concat()).iter().find(is_ours)?,
        )))
    }

    fn get(&self, root: &Location, pointer: &str) -> Option<Value> {
        Some(self.document.get(&[&root.pointer, pointer].concat(), &[]).ok()??.value)
    }
}
