//! The specs of `ImageRepository` and `ImagePolicy` as settings.

use tagwright_syntax::cloud::Cloud;

use crate::problem::Problem;
use crate::rules::field::Field;
use crate::rules::selector::only;
use crate::rules::{Draft, Setting, near_miss};

/// What an `ImageRepository` leaves out unless it has a list of its own.
const DEFAULT_EXCLUSION: &str = r"^.*\.sig$";

/// What a policy's `digestReflectionPolicy` asks for.
pub(super) enum Pinning {
    Never,
    /// A digest for each chosen tag, which then stays.
    IfNotPresent,
    Always(Setting),
}

pub(super) fn repository(spec: &Field<'_>, namespace: &str, draft: &mut Draft) -> Result<(), Problem> {
    spec.get("image").required("registry.example/shop/api")?.clone_into(&mut draft.name);
    let (secret, exclusions) = (spec.get("secretRef"), spec.get("exclusionList"));
    if secret.is_set() {
        draft.settings.push(secret.get("name").pull_secret(Some(namespace))?);
    }
    check_provider(&spec.get("provider"), &draft.name)?;
    draft.exclusions =
        exclusions.items()?.iter().map(|item| item.setting("exclusionList")).collect::<Result<_, _>>()?;
    if draft.exclusions.is_empty() {
        draft.exclusions.push(exclusions.says("exclusionList", DEFAULT_EXCLUSION));
    }
    refuse_slips(spec, &["exclusionList", "suspend"])
}

/// A cloud's login goes by the registry's host, and to no other. Flux refuses a mismatch too.
fn check_provider(provider: &Field<'_>, image: &str) -> Result<(), Problem> {
    let (named, host) = (provider.text()?, image.split('/').next().unwrap_or_default().to_ascii_lowercase());
    if ["", "generic"].contains(&named) || Cloud::of_host(&host).is_some_and(|cloud| cloud.name() == named) {
        return Ok(());
    }
    let help = "write `aws`, `gcp` or `azure` for a registry of that cloud, and `generic` for any other";
    Err(provider.invalid(&format!("is `{named}`, which has no login for {host}"), help))
}

pub(super) fn policy(spec: &Field<'_>, draft: &mut Draft) -> Result<Pinning, Problem> {
    let (choice, filter) = (spec.get("policy"), spec.get("filterTags"));
    // Of several, Flux takes the first in this order.
    let kinds = ["semver", "alphabetical", "numerical"];
    let Some(kind) = kinds.into_iter().map(|name| choice.get(name)).find(Field::is_set) else {
        let help = "write one, such as `semver: {range: 1.x}` or `numerical: {order: asc}`";
        return Err(choice.invalid(&format!("has none of: {}", kinds.join(", ")), help));
    };
    // A misspelled order or filter that was passed over would choose another tag.
    only(&filter, &["pattern", "extract"])?;
    draft.settings.push(kind.says("update-strategy", kind.name));
    if kind.name == "semver" {
        let range = kind.get("range");
        draft
            .settings
            .extend([range.says("constraint", range.required("1.x")?), kind.says("option.min-parts", "3")]);
    } else {
        only(&kind, &["order"])?;
        draft.settings.push(kind.get("order").setting("option.order")?);
    }
    let pattern = filter.get("pattern");
    if !pattern.text()?.is_empty() {
        draft.settings.push(pattern.says("allow-tags", &format!("regexp:{}", pattern.text()?)));
    }
    draft.settings.push(filter.get("extract").setting("extract")?);
    refuse_slips(spec, &["filterTags", "policy", "suspend"])?;

    let reflection = spec.get("digestReflectionPolicy");
    match reflection.text()? {
        "" | "Never" => Ok(Pinning::Never),
        "IfNotPresent" => Ok(Pinning::IfNotPresent),
        "Always" => Ok(Pinning::Always(reflection.says("pin-digest", "true"))),
        other => {
            Err(reflection.invalid(&format!("cannot be `{other}`"), "write Never, IfNotPresent or Always"))
        }
    }
}

/// Flux adds fields from time to time, so only a slip of one that holds updates back is refused.
fn refuse_slips(spec: &Field<'_>, known: &[&str]) -> Result<(), Problem> {
    let mut slips = spec.entries()?.into_iter().filter(|it| near_miss::is_restraint(it.name));
    let slip = slips.find(|it| !known.contains(&it.name));
    slip.map_or(Ok(()), |slip| slip.unknown(known.iter().copied(), &mut Vec::new()))
}

pub(super) fn suspend(spec: &Field<'_>, draft: &mut Draft) -> Result<(), Problem> {
    let suspend = spec.get("suspend");
    if suspend.switch()? == Some(true) {
        draft.settings.push(suspend.says("paused", "true"));
    }
    Ok(())
}
