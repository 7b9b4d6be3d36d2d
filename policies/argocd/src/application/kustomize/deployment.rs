//! How Argo CD builds a kustomize source.

use serde_json::{Value, json};
use tagwright_guest::Path;
use tagwright_guest::writer::rendering;
use tagwright_layers::files;
use tagwright_layers::kustomize::amended_source;

use crate::application::scope::Scope;
use crate::application::source::Source;
use crate::application::{logins, paths, variables};

pub(in crate::application) fn of(scope: &Scope, source: &Source, folder: &Path) -> rendering::Source {
    let options = Options { scope, source };
    let components = options.components(folder);
    let amend = |kustomization: &mut Value| {
        let patches = source.blocks.items("kustomize", "patches").into_iter().map(|patch| patch.json);
        append(kustomization, "patches", patches.collect());
        append(kustomization, "components", components.clone());
    };
    let name = source.index.to_string();
    let mut built = amended_source(&name, folder, &amend, &|file| paths::stored_at(scope, file));
    for edit in options.edits() {
        built.option("edit", json!(edit).to_string());
    }
    built.option("project", logins::project(&scope.app));
    built.option("kube-version", options.text("kubeVersion"));
    options.texts("apiVersions").into_iter().for_each(|version| built.option("api-version", version));
    built
}

/// Adds what a list lacks.
fn append(kustomization: &mut Value, field: &str, new: Vec<Value>) {
    let Some(fields) = kustomization.as_object_mut() else { return };
    if new.is_empty() {
        return;
    }
    let mut items = fields.get(field).and_then(Value::as_array).cloned().unwrap_or_default();
    let new: Vec<_> = new.into_iter().filter(|item| !item.is_string() || !items.contains(item)).collect();
    items.extend(new);
    fields.insert(field.to_owned(), items.into());
}

/// A source's `kustomize` block, with its override files applied.
struct Options<'a> {
    scope: &'a Scope<'a>,
    source: &'a Source,
}

impl Options<'_> {
    /// The runs of `kustomize edit`, in Argo CD's order.
    fn edits(&self) -> Vec<Vec<String>> {
        let expand = |text: &str| variables::expand(text, self.scope, self.source);
        let one = |name| Vec::from_iter(Some(self.text(name)).filter(|text| !text.is_empty()));
        let replicas = self.source.blocks.items("kustomize", "replicas");
        let replicas = replicas.iter().map(|it| format!("{}={}", it.text("/name"), it.text("/count")));
        let expands_annotations = self.is_on("commonAnnotationsEnvsubst");
        let annotation = |text: &str| if expands_annotations { expand(text) } else { text.to_owned() };
        let label_flags = [
            ("forceCommonLabels", "--force"),
            ("labelWithoutSelector", "--without-selector"),
            ("labelIncludeTemplates", "--include-templates"),
        ];
        [
            self.edit("set nameprefix --", &[], one("namePrefix")),
            self.edit("set namesuffix --", &[], one("nameSuffix")),
            self.edit("set image", &[], self.texts("images").iter().map(|text| expand(text)).collect()),
            self.edit("set replicas", &[], replicas.collect()),
            self.edit("add label", &label_flags, self.pairs("commonLabels", &expand)),
            self.edit(
                "add annotation",
                &[("forceCommonAnnotations", "--force")],
                self.pairs("commonAnnotations", &annotation),
            ),
            self.edit("set namespace --", &[], one("namespace")),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// `flags` pairs each switch with the flag that it adds. None: there is nothing to set.
    fn edit(&self, command: &str, flags: &[(&str, &str)], operands: Vec<String>) -> Option<Vec<String>> {
        let flags = flags.iter().filter(|(switch, _)| self.is_on(switch)).map(|(_, flag)| *flag);
        let words = command.split(' ').chain(flags).map(str::to_owned);
        (!operands.is_empty()).then(|| words.chain(operands).collect())
    }

    fn components(&self, folder: &Path) -> Vec<Value> {
        let is_missing = |name: &str| {
            let Ok(component) = files::join(folder, name) else { return false };
            matches!(files::list(&[files::pattern(&component, "*")]).pop(), Some(Ok(names)) if names.is_empty())
        };
        let names = self.texts("components").into_iter();
        names
            .filter(|name| !(self.is_on("ignoreMissingComponents") && is_missing(name)))
            .map(Value::from)
            .collect()
    }

    /// A map as `KEY:VALUE` items. The maps of override files merge, and `null` removes a key.
    fn pairs(&self, name: &str, value: &dyn Fn(&str) -> String) -> Vec<String> {
        let maps = self.source.blocks.all("kustomize", name);
        let entries = maps.iter().filter_map(|(_, map)| map.json.as_object()).flatten();
        let merged: std::collections::BTreeMap<_, _> = entries.collect();
        merged
            .into_iter()
            .filter_map(|(key, text)| Some(format!("{key}:{}", value(text.as_str()?))))
            .collect()
    }

    fn text(&self, name: &str) -> String {
        self.source.blocks.get("kustomize", name).map(|(_, it)| it.text("").to_owned()).unwrap_or_default()
    }

    fn texts(&self, name: &str) -> Vec<String> {
        self.source.blocks.items("kustomize", name).iter().map(|item| item.text("").to_owned()).collect()
    }

    fn is_on(&self, name: &str) -> bool {
        self.source.blocks.get("kustomize", name).is_some_and(|(_, switch)| switch.json == true)
    }
}
