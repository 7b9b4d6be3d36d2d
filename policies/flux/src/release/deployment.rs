//! How Flux has Helm render a `HelmRelease`.

use serde_json::Value;
use tagwright_guest::Code;
use tagwright_guest::writer::documents;
use tagwright_guest::writer::rendering::{self, Mount, Source};
use tagwright_guest::{Path, Problem};
use tagwright_layers::files::{self, Part};
use tagwright_layers::helm::{Chart, PACKAGE_FOLDER, STORED_FOLDER};

use super::values::given_text;
use crate::sources;

/// The source's name. The empty one owns every place.
pub(super) const NAME: &str = "";

/// Helm takes no longer name for a release.
const LONGEST_RELEASE: usize = 53;

/// Long enough for a chart that checks its passwords.
const STAND_IN: &str = "a-value-that-is-not-read-by-tagwright";

/// Err: why it cannot be rendered as Flux would.
pub(crate) fn of(release: &Part) -> Result<Source, Problem> {
    let mut helm = chart(release)?;
    let (name, target) = (release.text("/metadata/name"), release.text("/spec/targetNamespace"));
    let own_name: String = format!("{target}-{name}").chars().take(LONGEST_RELEASE).collect();
    helm.option("release", or(release.text("/spec/releaseName"), own_name.trim_matches(['-', '.'])));
    helm.option("namespace", or(target, release.text("/metadata/namespace")));
    if release.json["spec"]["upgrade"]["disableSchemaValidation"] == true {
        helm.option("skip-schema", "true");
    }
    for (index, item) in release.items("/spec/valuesFrom").enumerate() {
        // One unread value, such as a password, is no reason to do without the render.
        let stand_in = || if item.text("/targetPath").is_empty() { None } else { Some(STAND_IN.to_owned()) };
        let text = given_text(release, &item).or_else(stand_in).ok_or_else(|| {
            let message =
                format!("the {} {} of `valuesFrom` is not read", item.text("/kind"), item.text("/name"));
            unrendered(
                message,
                "for proof, give the release only values of ConfigMaps that are among the inputs",
            )
        })?;
        match item.text("/targetPath") {
            "" => add_values(&mut helm, format!("values/{index}.yaml"), text),
            key if item.json["literal"] == true => {
                let name = format!("values/{index}.txt");
                helm.option("set-file", format!("{key}={name}"));
                helm.mounts.push(Mount::Text(name, text));
            }
            key => helm.option("set", format!("{key}={}", text.trim_end())),
        }
    }
    // A part holds numbers as their source text, but to a template a number is no string.
    let spec = documents::read(&release.at.key("spec"))?.unwrap_or_default().json;
    if spec["values"].is_object() {
        add_values(&mut helm, "values/inline.yaml".to_owned(), spec["values"].to_string());
    }
    for renderer in spec["postRenderers"].as_array().into_iter().flatten().map(|it| &it["kustomize"]) {
        helm.option(
            "post-render",
            renderer.as_object().map(|_| as_kustomization(renderer)).unwrap_or_default(),
        );
    }
    Ok(helm)
}

fn add_values(helm: &mut Source, name: String, text: String) {
    helm.mounts.push(Mount::Text(name.clone(), text));
    helm.option("values", name);
}

/// Older releases hold as objects the patches that kustomize takes as text.
fn as_kustomization(renderer: &Value) -> String {
    let mut renderer = renderer.clone();
    for patch in renderer.get_mut("patchesStrategicMerge").and_then(Value::as_array_mut).into_iter().flatten()
    {
        *patch = patch.to_string().into();
    }
    for item in renderer.get_mut("patchesJson6902").and_then(Value::as_array_mut).into_iter().flatten() {
        item.get_mut("patch").into_iter().for_each(|patch| *patch = patch.to_string().into());
    }
    renderer.to_string()
}

fn chart(release: &Part) -> Result<Source, Problem> {
    let (holder, spec) = match release.json.pointer("/spec/chartRef") {
        None => (release.clone(), "/spec/chart/spec"),
        Some(_) => (source(release, "/spec/chartRef")?, "/spec"),
    };
    if holder.text("/kind") == "OCIRepository" {
        let versions = ["digest", "semver", "tag"].map(|key| holder.text(&format!("/spec/ref/{key}")));
        return Ok(package(&holder, "", versions.into_iter().find(|it| !it.is_empty()).unwrap_or("latest")));
    }
    let field = |name: &str| holder.text(&format!("{spec}/{name}"));
    let repository = source(&holder, &format!("{spec}/sourceRef"))?;
    let root = if repository.text("/kind") == "GitRepository" { sources::root(&repository) } else { None };
    let mut helm = match (&root, repository.text("/kind")) {
        (Some(root), _) => stored(root, field("chart"))?,
        (None, "HelmRepository") => package(&repository, field("chart"), field("version")),
        (None, kind) => return Err(unrendered(format!("its chart is in a {kind} that cannot be read"), "")),
    };
    let is_optional =
        holder.json.pointer(&format!("{spec}/ignoreMissingValuesFiles")) == Some(&Value::Bool(true));
    let names: Vec<_> =
        holder.items(&format!("{spec}/valuesFiles")).map(|item| item.text("").to_owned()).collect();
    add_values_files(&mut helm, &names, root.as_ref(), is_optional)?;
    Ok(helm)
}

/// Adds the chart's values files, which replace `values.yaml`. Their names are relative to the root of the
/// git repository or of the package.
fn add_values_files(
    helm: &mut Source,
    names: &[String],
    root: Option<&Path>,
    is_optional: bool,
) -> Result<(), Problem> {
    let defaults = format!("{}/values.yaml", helm.folder);
    let mut keeps_defaults = names.is_empty();
    for name in names {
        let path = root.map(|root| files::join(root, name)).transpose()?;
        let mounted = match &path {
            Some(path) => format!("{STORED_FOLDER}/{}", path.name),
            None => format!("{PACKAGE_FOLDER}/{}", name.trim_start_matches("./")),
        };
        keeps_defaults |= mounted == defaults;
        helm.mounts.extend(path.map(|path| Mount::Stored(mounted.clone(), path)));
        helm.option(if is_optional { "optional-values" } else { "values" }, mounted);
    }
    if !keeps_defaults {
        helm.mounts.push(Mount::Text(defaults, "{}".to_owned()));
    }
    Ok(())
}

fn stored(root: &Path, chart: &str) -> Result<Source, Problem> {
    let chart = Chart::load(&[files::join(root, chart)?]).pop().unwrap_or_default();
    chart.source(NAME).ok_or_else(|| unrendered("its chart cannot be read".to_owned(), ""))
}

fn package(repository: &Part, chart: &str, version: &str) -> Source {
    let mut helm = rendering::Source::new(NAME, "helm", PACKAGE_FOLDER);
    helm.option("repository", repository.text("/spec/url"));
    helm.option("chart", chart);
    helm.option("version", version);
    let (namespace, secret) =
        (repository.text("/metadata/namespace"), repository.text("/spec/secretRef/name"));
    if !secret.is_empty() {
        helm.option("secret", format!("{namespace}/{secret}").trim_start_matches('/'));
    }
    helm
}

fn source(holder: &Part, reference: &str) -> Result<Part, Problem> {
    sources::named(holder, reference).ok_or_else(|| {
        let [kind, name] = ["kind", "name"].map(|field| holder.text(&format!("{reference}/{field}")));
        let message = match name {
            "" => "it names no chart".to_owned(),
            _ => format!("the {kind} {name} of its chart is not among the inputs, is another tenant's, or is there in forms that differ"),
        };
        unrendered(message, "for proof, give the source of the chart as an input too")
    })
}

fn unrendered(message: String, help: &str) -> Problem {
    Problem::new(Code::RenderUnavailable, message).help(help)
}

fn or<'a>(text: &'a str, default: &'a str) -> &'a str {
    if text.is_empty() { default } else { text }
}
