//! The images of an entry, with what they inherit. In a list of levels the strongest comes first.

use tagwright_syntax::write_back::Method;

use crate::problem::{Finding, Problem};
use crate::rules::field::Field;
use crate::rules::help::Dialect;
use crate::rules::image_list::Item;
use crate::rules::{Draft, Setting, refuse_namesakes};

/// Fields, each with the setting that it stands for.
type Table<const N: usize> = [(&'static str, &'static str); N];

const COMMON: Table<6> = [
    ("updateStrategy", "update-strategy"),
    ("forceUpdate", "force-update"),
    ("allowTags", "allow-tags"),
    ("ignoreTags", "ignore-tags"),
    ("pullSecret", "pull-secret"),
    ("platforms", "platforms"),
];
const METHOD: Table<1> = [("method", "write-back-method")];
const GIT: Table<3> =
    [("repository", "git-repository"), ("branch", "git-branch"), ("writeBackTarget", "write-back-target")];
const IMAGE_FIELDS: [&str; 5] =
    ["alias", "imageName", "commonUpdateSettings", "imagesVerification", "manifestTargets"];
const TOOLS: [&str; 3] = ["helm", "kustomize", "plugin"];
const FORGES: [&str; 2] = ["github", "gitlab"];

/// The field that stands for a setting, if one does.
pub(in crate::rules) fn field_for(key: &str) -> Option<String> {
    let within = |block: &str, table: &[(&str, &str)]| {
        table.iter().find(|(_, setting)| *setting == key).map(|(field, _)| format!("{block}.{field}"))
    };
    let target = key.split_once(".image-").filter(|(_, field)| *field != "digest");
    within("commonUpdateSettings", &COMMON)
        .or_else(|| within("writeBackConfig", &METHOD))
        .or_else(|| within("writeBackConfig.gitConfig", &GIT))
        .or_else(|| target.map(|(tool, field)| format!("manifestTargets.{tool}.{field}")))
        .or_else(|| (key == "constraint").then(|| "imageName".to_owned()))
}

pub(super) fn drafts(
    spec: &Field<'_>,
    entry: &Field<'_>,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Draft>, Problem> {
    let images = entry.get("images").items()?;
    if images.is_empty() {
        let help = "list its images, or add `useAnnotations: true`";
        findings.push(entry.get("images").invalid("is empty, so this entry updates nothing", help).warning());
    }
    let write_back = write_back(&[entry, spec], findings);
    let mut drafts = Vec::new();
    for image in &images {
        let mut draft = Draft { dialect: Dialect::ImageUpdater, ..Draft::of_entry(image, "imageName") };
        let own = of_image(&[image, entry, spec], image, findings);
        draft.take(own.and_then(|own| Ok([own, write_back.clone()?].concat())));
        drafts.push(draft);
    }
    refuse_namesakes(&mut drafts);
    Ok(drafts)
}

/// The `verify.key` of the strongest level that has a key, unless the strongest that speaks of signatures
/// switches them off.
pub(super) fn verification(
    levels: &[&Field<'_>],
    findings: &mut Vec<Finding>,
) -> Result<Vec<Setting>, Problem> {
    let blocks: Vec<_> =
        levels.iter().map(|level| level.get("imagesVerification")).filter(Field::is_set).collect();
    let Some(block) = blocks.first() else { return Ok(Vec::new()) };
    if block.get("enabled").switch()? == Some(false) {
        return Ok(Vec::new());
    }
    blocks.iter().try_for_each(|block| block.expect(&["enabled", "cosignKey"], findings))?;
    let (_, key) = strongest(&blocks, "cosignKey")
        .ok_or_else(|| block.invalid("has no `cosignKey`", "add one, or `enabled: false`"))?;
    let (secret, field) =
        (key.get("secretName").required("signing")?, key.get("key").required("cosign.pub")?);
    Ok(vec![key.says("verify.key", &format!("secret:{secret}#{field}"))])
}

fn of_image(
    levels: &[&Field<'_>],
    image: &Field<'_>,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Setting>, Problem> {
    image.expect(&IMAGE_FIELDS, findings)?;
    image.get("imageName").required("registry.example/shop/api:1.x")?;
    let alias = image.get("alias");
    let name = alias.required("api")?;
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    if !name.starts_with(is_plain) || !name.chars().all(|c| is_plain(c) || "-._".contains(c)) {
        let help = "start with a letter or digit, and go on with those, `-`, `.` or `_`";
        return Err(alias.invalid(&format!("cannot be `{name}`"), help));
    }
    let blocks: Vec<_> = levels.iter().map(|level| level.get("commonUpdateSettings")).collect();
    blocks.iter().try_for_each(|block| block.expect(&COMMON.map(|(field, _)| field), findings))?;
    Ok([
        inherited(&blocks, &COMMON)?,
        verification(levels, findings)?,
        targets(&image.get("manifestTargets"), findings)?,
    ]
    .concat())
}

/// Each field from the strongest block that has it, even if it is empty there.
fn inherited(blocks: &[Field<'_>], table: &[(&'static str, &str)]) -> Result<Vec<Setting>, Problem> {
    let setting = |&(field, key)| Some(strongest(blocks, field)?.1.setting(key));
    table.iter().filter_map(setting).collect()
}

/// A field, and how many stronger blocks lack it.
fn strongest<'a>(blocks: &[Field<'a>], field: &'static str) -> Option<(usize, Field<'a>)> {
    blocks.iter().map(|block| block.get(field)).enumerate().find(|(_, field)| field.is_set())
}

fn write_back(levels: &[&Field<'_>], findings: &mut Vec<Finding>) -> Result<Vec<Setting>, Problem> {
    let blocks: Vec<_> = levels.iter().map(|level| level.get("writeBackConfig")).collect();
    let git: Vec<_> = blocks.iter().map(|block| block.get("gitConfig")).collect();
    for (block, git) in blocks.iter().zip(&git) {
        block.expect(&["method", "gitConfig"], findings)?;
        git.expect(&["repository", "branch", "writeBackTarget", "pullRequest"], findings)?;
    }
    let mut settings = inherited(&blocks, &METHOD)?;
    let uses_git = settings.iter().any(|method| Method::parse(&method.value).is_some_and(|it| it.is_git()));
    if uses_git {
        settings.extend(inherited(&git, &GIT)?);
    }
    // An entry that turns from git to `argocd` leaves the resource's pull requests behind with it.
    let applies = |(level, _): &(usize, Field<'_>)| {
        uses_git || strongest(&blocks, "method").is_none_or(|(method_level, _)| *level <= method_level)
    };
    if let Some((_, request)) = strongest(&git, "pullRequest").filter(applies) {
        request.expect(&["github", "gitlab", "labels"], findings)?;
        let forge = one_of(&request, &FORGES)?;
        settings.push(request.says("pull-request", forge.name));
        settings.push(request.get("labels").setting("pull-request-labels")?);
    }
    Ok(settings)
}

fn targets(block: &Field<'_>, findings: &mut Vec<Finding>) -> Result<Vec<Setting>, Problem> {
    block.expect(&TOOLS, findings)?;
    if block.entries()?.is_empty() {
        return Ok(Vec::new());
    }
    let tool = one_of(block, &TOOLS)?;
    let (name, spec) = (tool.get("name"), tool.get("spec"));
    if tool.name == "kustomize" {
        tool.expect(&["name"], findings)?;
        // It may come with a tag, which is no part of an entry's name.
        let original = Item::parse(name.required("registry.example/shop/api")?).name;
        return Ok(vec![name.says("kustomize.image-name", original)]);
    }
    tool.expect(&["name", "tag", "spec"], findings)?;
    let fields = if spec.text()?.is_empty() { vec![name.clone(), tool.get("tag")] } else { vec![spec] };
    if tool.name == "plugin" && fields.len() > 1 {
        name.required("IMAGE_NAME")?;
    }
    fields.iter().map(|field| field.setting(&format!("{}.image-{}", tool.name, field.name))).collect()
}

fn one_of<'a>(block: &Field<'a>, names: &[&'static str]) -> Result<Field<'a>, Problem> {
    let mut present = names.iter().map(|name| block.get(name)).filter(Field::is_set);
    match (present.next(), present.next()) {
        (Some(only), None) => Ok(only),
        _ => Err(block.invalid(&format!("needs exactly one of: {}", names.join(", ")), "keep one, as a map")),
    }
}
