//! Which of a chart's versions Helm would take.

use tagwright_facts::Answer;
use tagwright_guest::strategy::{Constraint, TagVersion};
use tagwright_syntax::{is_digest, is_tag};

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

/// The digest in `sha256:…` or `1.2.3@sha256:…`.
pub(crate) fn digest(wanted: &str) -> Option<&str> {
    wanted.rsplit('@').next().filter(|digest| is_digest(digest))
}

/// Whether it can only be a registry's tag, such as `latest`.
pub(crate) fn is_plain_tag(wanted: &str) -> bool {
    is_tag(wanted) && Constraint::parse(wanted).is_err()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_the_one_that_helm_takes() {
        let offers = ["1.2.0", "v1.10.1", "1.9.0", "2.0.0-rc.1", "0.3.0+b", "0.3.0+a", "nightly", "1.9"];
        for (wanted, want) in [
            ("", Some("v1.10.1")),
            ("*", Some("v1.10.1")),
            ("1.10.1", Some("v1.10.1")),
            ("1.2", Some("1.2.0")),
            ("1.9", Some("1.9")),
            ("~1.2", Some("1.2.0")),
            (">=1.0 <1.10", Some("1.9.0")),
            (">=0.0.0-0", Some("2.0.0-rc.1")),
            ("0.3.0+a", Some("0.3.0+a")),
            ("0.x", Some("0.3.0+b")),
            ("nightly", Some("nightly")),
            ("2.x", None),
        ] {
            assert_eq!(choose(wanted, &offers, |it| it).unwrap().copied(), want, "{wanted}");
        }
        assert!(choose("HEAD", &offers, |it| it).unwrap_err().lasting);
    }
}
