//! The versions of a chart, as answers to the engine's needs.

use tagwright_facts::render::{Package, Requester};
use tagwright_facts::{Answer, Build, Facts, Failure, Need, Provider, parallel};
use tagwright_syntax::{Code, chart};

use super::{Charts, allow};
use crate::address::Address;

/// So many requests are under way at once.
const PARALLEL_REQUESTS: usize = 8;

enum Reply {
    Versions(Vec<String>),
    /// None: the version is gone.
    Details(Option<Build>),
}

/// Answers the needs about images that are charts, unless it is offline. A chart in a registry that has a
/// rule's own `credential` is left to the provider of images, which knows such logins. So are signatures.
impl Provider for Charts {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        if self.downloads.is_offline() {
            return;
        }
        let wanted = needs.iter().filter(|need| !matches!(need, Need::Signatures(..))).filter_map(|need| {
            let image =
                need.image().filter(|it| it.credential.is_none() || !chart::is_in_registry(&it.name))?;
            Some((need, image, image.chart.as_deref()?))
        });
        let reply = |(need, image, (package, requester)): (_, _, &(Package, Requester))| {
            (need, image, self.reply(need, package, requester))
        };
        for (need, image, reply) in parallel::map(PARALLEL_REQUESTS, wanted.collect::<Vec<_>>(), reply) {
            match (reply, need) {
                (Ok(Reply::Versions(versions)), _) => facts.set_tags(image, Ok(versions)),
                (Ok(Reply::Details(build)), Need::Digest(_, version) | Need::Build(_, version)) => {
                    match build.as_ref().map(|it| it.digest.clone()) {
                        Some(none) if none.is_empty() => {
                            facts.set_digest(image, version, Err(no_digest(&image.name)))
                        }
                        digest => facts.set_digest(image, version, Ok(digest)),
                    }
                    facts.set_build(image, version, Ok(build));
                }
                (Ok(_), _) => {}
                (Err(why), _) => facts.fail(need, of_listing(&image.name, &why)),
            }
        }
    }
}

impl Charts {
    fn reply(&self, need: &Need, package: &Package, requester: &Requester) -> Answer<Reply> {
        let address = self.address(package, requester)?;
        allow(&address, requester)?;
        let version =
            if let Need::Digest(_, version) | Need::Build(_, version) = need { Some(version) } else { None };
        if let Some(folder) = self.folder(&address) {
            let versions = folder?.versions(&address.name);
            return Ok(version.map_or(Reply::Versions(versions), |_| Reply::Details(Some(Build::default()))));
        }
        let visit = self.visit(address, package.secret.as_deref(), requester)?;
        let Address { name, .. } = &visit.address;
        if visit.address.is_oci() {
            let (client, name) = (self.downloads.client()?, visit.address.in_registry());
            let reply = match version {
                None => client.chart_tags(&name, &visit.access).map(Reply::Versions),
                Some(version) => {
                    client.chart_details(&name, &chart::tag_of(version), &visit.access).map(Reply::Details)
                }
            };
            return reply.map_err(|why| {
                Failure::new(why.code.clone(), why.message.clone()).help(visit.failure(why).help)
            });
        }
        let index = self.downloads.index(&visit)?;
        let entries = index.entries_of(name)?;
        let Some(version) = version else {
            return Ok(Reply::Versions(entries.iter().map(|it| it.version.clone()).collect()));
        };
        Ok(Reply::Details(entries.iter().find(|it| it.version == *version).map(|entry| {
            let mut build = Build::default();
            build.created = entry.created.parse().ok();
            build
        })))
    }
}

/// A chart that cannot be had leaves a source unrendered. One that cannot be listed fails its own update.
fn of_listing(name: &str, why: &Failure) -> Failure {
    let code = match Code::of(&why.code) {
        Some(Code::RenderUnavailable) if why.is_outage => Code::RegistryUnreachable,
        Some(Code::RenderUnavailable) => Code::RepositoryNotFound,
        _ => return why.clone(),
    };
    Failure::new(code, format!("cannot list {name}: {}", why.message)).help(&why.help)
}

fn no_digest(name: &str) -> Failure {
    Failure::lasting(Code::InvalidRule, format!("{name} has no digest to pin or to follow"))
        .help("only a chart in a registry has one; take `pin-digest` or the strategy `digest` off this chart")
}
