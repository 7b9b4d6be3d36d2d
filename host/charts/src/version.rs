//! Which of a chart's versions Helm would take.

use tagwright_facts::Answer;
use tagwright_guest::strategy::{Constraint, TagVersion};

use crate::failure::{shown, unavailable};

/// The one that is spelled as `wanted`, or else the highest in that range. Empty means any release.
pub(crate) fn choose<'a, T>(
    wanted: &str,
    offers: &'a [T],
    version: impl Fn(&'a T) -> &'a str,
) -> Answer<Option<&'a T>> {
    if let Some(exact) = offers.iter().find(|offer| !wanted.is_empty() && version(offer) == wanted) {
        return Ok(Some(exact));
    }
    let range = Constraint::parse(if wanted.is_empty() { "*" } else { wanted }).map_err(|_| {
        unavailable(format!("`{}` is no version of the chart, and no range", shown(wanted)))
            .help("write the chart's version as `1.2.3`, `1.x` or `>=1.2 <2`")
    })?;
    let parsed = offers.iter().filter_map(|offer| Some((TagVersion::parse(version(offer))?, offer)));
    // Of equal versions, the first counts.
    let highest =
        parsed.filter(|(version, _)| range.admits(version)).rev().max_by_key(|(version, _)| *version);
    Ok(highest.map(|(_, offer)| offer))
}

/// Whether it names one version, and is no range as `1.2` is.
pub(crate) fn is_exact(wanted: &str) -> bool {
    TagVersion::parse(wanted).is_some_and(|version| version.parts() == 3)
}
