//! Rules from our own `ImageRule` resources. `schemas/imagerule.json` describes them to editors.

use tagwright_syntax::settings::camel_case;

use super::field::Field;
use super::help::Dialect;
use super::selector::{self, Selector};
use super::{Candidate, Draft, Remarks, Setting, keys, refuse_namesakes};
use crate::ResourceId;
use crate::documents::Metadata;
use crate::problem::{Finding, Problem};

pub(super) const KIND: &str = "tagwright.dev/ImageRule";

const SPEC_FIELDS: [&str; 2] = ["targets", "images"];
const TARGET_FIELDS: [&str; 4] = ["apiVersion", "kind", "name", "selector"];
/// The fields of an image that are no settings.
const IMAGE_FIELDS: [&str; 2] = ["alias", "image"];
/// The map of `option.NAME`.
const OPTIONS: &str = "options";

pub(super) struct ImageRule {
    pub(super) id: ResourceId,
    targets: Vec<Target>,
    drafts: Vec<Draft>,
}

struct Target {
    /// Every version of a group serves the same objects, so only the group counts.
    group: Option<String>,
    kind: Option<String>,
    selector: Selector,
}

impl ImageRule {
    pub(super) fn read(id: &ResourceId, spec: &Field<'_>, remarks: &mut Remarks) -> Self {
        let stray = spec.expect(&SPEC_FIELDS, &mut remarks.findings);
        let (mut targets, mut drafts, images) = (Vec::new(), Vec::new(), spec.get("images"));
        for item in remarks.filled(id, &spec.get("targets"), "add one, such as `- kind: Deployment`") {
            match Target::read(&item) {
                Ok(target) => targets.push(target),
                Err(problem) => remarks.refuse(id, &images, "image", problem),
            }
        }
        for image in remarks.filled(id, &images, "add one, such as `- image: registry.example/shop/api`") {
            let mut draft = Draft {
                dialect: Dialect::ImageRule,
                resource: Some(id.clone()),
                ..Draft::of_entry(&image, "image")
            };
            draft.take(stray.clone().and_then(|()| settings(&image, &mut remarks.findings)));
            drafts.push(draft);
        }
        refuse_namesakes(&mut drafts);
        Self { id: id.clone(), targets, drafts }
    }

    /// Its images, if some target selects the subject or what generates it.
    pub(super) fn drafts(&self, candidate: &Candidate<'_>) -> Vec<Draft> {
        let selects = |target: &&Target| {
            // Without a kind, Services and all else of the same name or labels would be refused.
            (target.kind.is_some() || candidate.has_own_writer)
                && (target.matches(candidate.metadata) || target.matches(candidate.input))
        };
        let matched = self.targets.iter().filter(selects).inspect(|target| target.selector.mark_used());
        let is_wide = matched.map(|it| it.selector.is_wider_than(&candidate.metadata.id.name)).min();
        let stamp = |is_wide| self.drafts.iter().map(move |draft| Draft { is_wide, ..draft.clone() });
        is_wide.into_iter().flat_map(stamp).collect()
    }

    pub(super) fn unused(&self) -> Vec<Finding> {
        selector::unused(&self.id, "resource", self.targets.iter().map(|target| &target.selector))
    }
}

impl Target {
    fn read(item: &Field<'_>) -> Result<Self, Problem> {
        selector::only(item, &TARGET_FIELDS)?;
        if !item.is_set() {
            return Err(item.invalid("has an empty item", "remove it"));
        }
        let given = |name| item.get(name).text().map(|text| Some(text).filter(|text| !text.is_empty()));
        Ok(Self {
            group: given("apiVersion")?.map(|api_version| group(api_version).to_owned()),
            kind: given("kind")?.map(str::to_owned),
            selector: Selector::new(item, &item.get("name"), &item.get("selector"))?,
        })
    }

    fn matches(&self, metadata: &Metadata) -> bool {
        self.kind.as_ref().is_none_or(|kind| *kind == metadata.id.kind)
            && self.group.as_ref().is_none_or(|wanted| wanted == group(&metadata.id.api_version))
            && self.selector.matches(metadata)
    }
}

fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

fn settings(image: &Field<'_>, findings: &mut Vec<Finding>) -> Result<Vec<Setting>, Problem> {
    let settings = settings_in(image, &IMAGE_FIELDS, findings)?;
    image.get("image").required("registry.example/shop/api")?;
    image.get("alias").text()?;
    Ok(settings)
}

/// The settings in a map, whose `own` fields are none.
pub(super) fn settings_in(
    map: &Field<'_>,
    own: &[&str],
    findings: &mut Vec<Finding>,
) -> Result<Vec<Setting>, Problem> {
    let mut settings = Vec::new();
    collect(map, "", own, &mut settings, findings)?;
    Ok(settings)
}

/// Reads the map that holds the settings whose keys start with `prefix`: the image itself, or its `helm`.
fn collect(
    map: &Field<'_>,
    prefix: &str,
    own: &[&str],
    settings: &mut Vec<Setting>,
    findings: &mut Vec<Finding>,
) -> Result<(), Problem> {
    let known = fields(prefix, own);
    for field in map.entries()?.iter().filter(|field| !own.contains(&field.name)) {
        let key = [prefix, &keys::kebab_case(field.name)].concat();
        if prefix == keys::OPTION {
            settings.push(field.setting(&key)?);
        } else if prefix.is_empty() && [OPTIONS, "option"].contains(&field.name) {
            collect(field, keys::OPTION, &[], settings, findings)?;
        } else if keys::is_known(&key) {
            settings.push(field.setting(&key)?);
        } else if known.iter().any(|name| name == field.name) {
            collect(field, &format!("{key}."), &[], settings, findings)?;
        } else {
            field.unknown(known.iter().map(String::as_str), findings)?;
        }
    }
    Ok(())
}

/// The fields of that map.
fn fields(prefix: &str, own: &[&str]) -> Vec<String> {
    let names = keys::current().filter_map(|key| key.strip_prefix(prefix)?.split('.').next());
    let own = if prefix.is_empty() { [own, &[OPTIONS]].concat() } else { Vec::new() };
    let mut fields: Vec<_> = own.into_iter().chain(names).map(camel_case).collect();
    fields.sort();
    fields.dedup();
    fields
}
