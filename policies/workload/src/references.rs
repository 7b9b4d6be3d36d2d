//! Whole references: in containers, or where `path` says.

use tagwright_guest::Code;
use tagwright_guest::writer::{Layer, Place};
use tagwright_guest::{Problem, Rule, Stop, host};
use tagwright_layers::files::Part;
use tagwright_layers::helm::Tree;
use tagwright_layers::manifest::{self, Container};
use tagwright_layers::{Image, Key};

/// The containers of a workload's pods. Other kinds have none.
pub(crate) fn containers(resource: &Part) -> Vec<Container> {
    let Some(template) = manifest::pod_template(resource) else { return Vec::new() };
    let spec = format!("{template}/spec/");
    manifest::containers(resource).into_iter().filter(|found| found.pointer.starts_with(&spec)).collect()
}

/// What the `container` setting calls a container.
pub(crate) fn name(container: &Container) -> String {
    format!("{}{}", if container.is_init { "init:" } else { "" }, container.name)
}

/// The references to the rule's image. A place's id is its pointer.
pub(crate) fn locate(resource: &Part, rule: &Rule) -> Result<Vec<Place>, Stop> {
    let paths = Key::of_setting(rule, "path")?;
    let mut candidates: Vec<_> = paths.iter().map(|key| (format!("`{key}`"), key.pointer())).collect();
    if paths.is_empty() {
        let is_wanted = |found: &Container| {
            rule.get("container").is_none_or(|wanted| wanted == name(found) || wanted == found.name)
        };
        let wanted = containers(resource).into_iter().filter(is_wanted);
        candidates.extend(wanted.map(|found| (format!("container {}", name(&found)), found.pointer)));
    }
    let mut places: Vec<Place> = Vec::new();
    for (name, pointer) in &candidates {
        let (text, at) = (resource.text(pointer), resource.at.descend(pointer));
        let Some(reference) = Image::of(rule).in_reference(text) else { continue };
        manifest::require_literal(&reference, &at)?;
        if places.iter().all(|place| place.id != *pointer) {
            let mut place = reference.version().place(pointer.clone(), at.clone());
            place.layers =
                vec![Layer { name: name.clone(), at: Some(at), value: Some(text.to_owned()), wins: true }];
            places.push(place);
        }
    }
    if places.is_empty() {
        return Err(absent(resource, rule, &candidates));
    }
    for key in paths.iter().filter(|key| resource.text(&key.pointer()).is_empty()) {
        let problem =
            Problem::new(Code::UndefinedKey, format!("`{key}` holds no reference, so it is skipped"));
        host::warn(problem.help("correct that path, or remove it").setting("path"));
    }
    Ok(places)
}

fn absent(resource: &Part, rule: &Rule, candidates: &[(String, String)]) -> Stop {
    let (kind, image) = (resource.text("/kind"), rule.image_as_written());
    let holding = |(name, pointer): &(String, String)| match resource.text(pointer) {
        "" => format!("{name} holds no reference"),
        text => format!("{name} holds {text}"),
    };
    let message = match (candidates.iter().map(holding).collect::<Vec<_>>().join(", "), rule.get("container"))
    {
        (held, _) if !held.is_empty() => format!("this {kind} does not use {image}: {held}"),
        (_, Some(container)) => format!("this {kind} has no container `{container}`"),
        _ => format!("nothing says where this {kind} keeps {image}"),
    };
    let not_found = Problem::new(Code::ImageNotFound, &message);
    if let Some((version, kind)) = manifest::meant_workload(resource)
        && candidates.is_empty()
    {
        let help = format!("if it is a workload, write `apiVersion: {version}` and `kind: {kind}`");
        return not_found.help(help).into();
    }
    if resource.text("/apiVersion").is_empty() && candidates.is_empty() {
        return not_found.help("give it its `apiVersion`, which decides how it is written").into();
    }
    let elsewhere = paths_to(resource, Image::of(rule));
    if !elsewhere.is_empty() && rule.get("container").is_none() {
        return not_found.help(format!("set `{}: {}`", rule.annotation("path"), elsewhere.join(","))).into();
    }
    if resource.json["spec"].get("workloadRef").is_some() {
        return not_found.help("put the rule on the workload that `spec.workloadRef` names").into();
    }
    if candidates.is_empty() && rule.get("container").is_none() {
        return not_found
            .help(format!("name the field, as in `{}: spec.image`", rule.annotation("path")))
            .into();
    }
    // A rule that selects many resources is not meant for each. In a resource's own list it is a mistake.
    let annotations = resource.json["metadata"]["annotations"].as_object();
    let has_own_list = annotations.is_some_and(|all| all.keys().any(|key| key.ends_with("/image-list")));
    if has_own_list && !rule.is_on("is-wide") || rule.is_on("force-update") {
        not_found.help("correct the image's name, or take it out of `image-list`").into()
    } else {
        Stop::Held(
            Problem::new(Code::ImageNotUsed, message).help("narrow the rule's targets to silence this"),
        )
    }
}

/// Every field that holds a reference to the image.
fn paths_to(resource: &Part, image: Image) -> Vec<String> {
    let mut found = Vec::new();
    Tree::new(&resource.json, 0).walk(&mut |path, value, _| {
        let reference = value.text().and_then(|text| image.in_reference(text));
        if reference.is_some_and(|reference| !reference.rest.is_empty()) {
            found.push(Key::from(path).to_string());
        }
    });
    found.retain(|path| !path.starts_with("metadata.") && !path.starts_with("status."));
    found
}
