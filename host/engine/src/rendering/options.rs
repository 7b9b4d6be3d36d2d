//! From a writer's options to a program's arguments.

use tagwright_facts::Render;
use tagwright_facts::render::{Helm, Kustomize, Package, Parameter, Tool, ValuesFile};
use tagwright_syntax::repository::normalize_name;

/// A render without files. Err: what is wrong with the options.
pub(super) fn parse<'a>(
    tool: &str,
    folder: &str,
    options: impl Iterator<Item = &'a (String, String)>,
) -> Result<Render, String> {
    let tool = match tool {
        "helm" => Tool::Helm(Helm::default()),
        "kustomize" => Tool::Kustomize(Kustomize::default()),
        other => return Err(format!("the unknown tool `{other}`")),
    };
    let mut render = Render::new(tool, inside(folder)?);
    for (key, value) in options {
        match (key.as_str(), &mut render.tool) {
            ("kube-version", _) => render.cluster.kube_version.clone_from(value),
            ("project", _) => render.requester.project = Some(value.clone()),
            ("api-version", _) => render.cluster.api_versions.push(value.clone()),
            (_, Tool::Helm(helm)) => set_for_helm(helm, key, value.clone())?,
            (_, Tool::Kustomize(kustomize)) => set_for_kustomize(kustomize, key, value)?,
        }
    }
    Ok(render)
}

fn set_for_helm(helm: &mut Helm, key: &str, value: String) -> Result<(), String> {
    match key {
        "repository" => package(helm).repository = value,
        "chart" => package(helm).name = value,
        "version" => package(helm).version = value,
        "secret" => package(helm).secret = Some(value),
        "release" => helm.release = value,
        "namespace" => helm.namespace = value,
        "values" | "optional-values" => {
            helm.values.push(ValuesFile { name: inside(&value)?, is_optional: key != "values" });
        }
        "set" => helm.parameters.push(Parameter::Typed(value)),
        "set-string" => helm.parameters.push(Parameter::Text(value)),
        "set-file" => {
            let (key, file) = value.rsplit_once('=').ok_or("a `set-file` without `=`")?;
            helm.parameters.push(Parameter::File(key.to_owned(), inside(file)?));
        }
        "skip-schema" => helm.skips_schema = value == "true",
        "post-render" => helm.post_renderers.push(value),
        _ => return Err(format!("the option `{key}`, which helm does not take")),
    }
    Ok(())
}

fn package(helm: &mut Helm) -> &mut Package {
    helm.package.get_or_insert_default()
}

fn set_for_kustomize(kustomize: &mut Kustomize, key: &str, value: &str) -> Result<(), String> {
    match key {
        "edit" => {
            let arguments =
                serde_json::from_str(value).map_err(|_| "an `edit` that is no list of strings")?;
            kustomize.edits.push(arguments);
        }
        "load-restrictor" => kustomize.reads_outside_root = value == "none",
        _ => return Err(format!("the option `{key}`, which kustomize does not take")),
    }
    Ok(())
}

/// A name among the program's files.
pub(super) fn inside(name: &str) -> Result<String, String> {
    normalize_name(name).ok_or_else(|| format!("the name `{name}`, which leaves the program's files"))
}
