//! An Application, with its children and theirs.

use serde_json::{Value, json};
use tagwright_guest::writer::{Subject, documents};
use tagwright_guest::{Document, Problem, host};

use super::advice;
use super::family::{self, Brood, text};
use super::memo::{Link, Memo, Stored, Supply};
use crate::application::Application;
use crate::appset::{APPLICATION, APPLICATION_SET, lists_images, tree};
use crate::outline::outline;

/// How far descendants are followed.
const MAX_GENERATIONS: usize = 4;

pub(crate) fn expand(input: &Document) -> Result<Vec<Subject>, Problem> {
    let mut walk =
        Walk { input, root: 0, names: Vec::new(), links: Vec::new(), subjects: vec![Subject::default()] };
    if let Document::Input(root) = input {
        walk.root = *root;
        let app = Application { at: input.root(), node: documents::read(&input.root())?.unwrap_or_default() };
        walk.descend(&app);
    }
    Ok(walk.subjects)
}

struct Walk<'a> {
    input: &'a Document,
    root: u32,
    /// The parents on the way down. One that deploys itself is not its own child.
    names: Vec<String>,
    links: Vec<Link>,
    subjects: Vec<Subject>,
}

impl Walk<'_> {
    fn descend(&mut self, parent: &Application) {
        let name = text(parent, "/metadata/name");
        let listed = tree::items(&parent.node.json["status"]["resources"]).iter();
        let listed: Vec<_> = listed.filter(|resource| resource["kind"] == "Application").collect();
        let Brood { children, sets, manifests, faults } =
            family::brood(parent, self.input, !listed.is_empty());
        if let Some(fault) = faults.first() {
            self.report(name, &listed, &children, fault);
        }
        for set in sets.iter().filter(|set| is_unread_set(set)) {
            host::warn(advice::set_not_read(name, tree::text(set, "/metadata/name")).at(&self.input.root()));
        }
        self.names.push(name.to_owned());
        for (link, child) in children {
            if self.names.contains(&link.name) {
                continue;
            }
            let namesakes = manifests.iter().filter(|it| it.text("/metadata/name") == link.name);
            let manifests = namesakes.filter_map(|it| Stored::of(&it.at)).collect();
            self.links.push(link);
            self.add(name, &child, manifests);
            self.links.pop();
        }
        self.names.pop();
    }

    fn add(&mut self, parent: &str, child: &Application, manifests: Vec<Stored>) {
        let position = self.subjects.len();
        if self.links.len() < MAX_GENERATIONS && may_be_parent(child) {
            self.descend(child);
        }
        let json = &child.node.json;
        let is_rendered = self.links.last().is_some_and(|link| matches!(link.supply, Supply::Rendered(_)));
        // The host keeps a sibling's edit from changing the spec given here. A child with children of its own
        // gives only an outline, because its spec holds their values and must change with them.
        let is_guarded = is_rendered && self.subjects.len() == position;
        let memo = Memo {
            root: self.root,
            parent: parent.to_owned(),
            links: self.links.clone(),
            app: if is_rendered { json.clone() } else { Value::Null },
            manifests,
            unread: None,
        };
        let spec = if is_guarded { json["spec"].clone() } else { outline(&json["spec"]) };
        self.subjects.insert(position, subject(&json["metadata"], &spec, &memo));
    }

    /// Reports that a parent could not be read. Its children that are inputs are still planned, and their
    /// memo carries the reason so that a refusal can cite it.
    fn report(&mut self, parent: &str, listed: &[&Value], found: &[(Link, Application)], fault: &Problem) {
        let is_input =
            |child: &&Value| !documents::find(APPLICATION, Some(tree::text(child, "/name"))).is_empty();
        let missing =
            listed.iter().copied().filter(|it| found.iter().all(|(link, _)| it["name"] != *link.name));
        let (inputs, others): (Vec<_>, Vec<_>) = missing.partition(is_input);
        let is_live = host::context("delivery").as_deref() == Some("cluster");
        if !is_live && (listed.is_empty() || !others.is_empty()) {
            host::warn(advice::not_read(parent, fault).at(&self.input.root()));
        }
        let memo = Memo { parent: parent.to_owned(), unread: Some(advice::unread(fault)), ..Memo::default() };
        for child in inputs {
            let metadata = json!({"name": child["name"], "namespace": child["namespace"]});
            self.subjects.push(subject(&metadata, &Value::Null, &memo));
        }
    }
}

fn subject(metadata: &Value, spec: &Value, memo: &Memo) -> Subject {
    let mut subject = Subject::default();
    subject.json = Some(
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec}),
    );
    subject.memo = serde_json::to_string(memo).unwrap_or_default();
    subject
}

/// Whether an Application deploys to a namespace where Argo CD may look for Applications. The host uses the
/// same test for inputs.
fn may_be_parent(app: &Application) -> bool {
    let home = host::context("argocd-namespace").unwrap_or_default();
    app.node.json["spec"]["destination"].is_object()
        && ["", &home, text(app, "/metadata/namespace")].contains(&text(app, "/spec/destination/namespace"))
}

fn is_unread_set(set: &Value) -> bool {
    (lists_images(&set["metadata"]) || lists_images(&set["spec"]["template"]["metadata"]))
        && documents::find(APPLICATION_SET, Some(tree::text(set, "/metadata/name"))).is_empty()
}
