//! Finding the earlier stage, and the versions that it runs.

use std::fmt;

use tagwright_guest::gate::Version;
use tagwright_guest::gate::resources::{self, Configured, Resource};
use tagwright_guest::{Code, Problem, Rule, host};

use crate::KEY;
use crate::status::{self, Health, Status};

const NAME_ANOTHER: &str = "name the Application, HelmRelease or workload that sets it; if it needs settings to be \
                            found, give that one an `image-list`, which may be `paused`";

pub(crate) struct Stage {
    /// As the setting has it.
    pub(crate) name: String,
    pub(crate) health: Health,
    pub(crate) running: Vec<Running>,
    /// Changes whenever its health has had a break, even one that nobody saw.
    pub(crate) epoch: Option<i64>,
}

pub(crate) struct Running {
    pub(crate) version: Version,
    /// Since when it runs in health, by the status or the commit.
    pub(crate) since: Option<i64>,
}

impl Stage {
    /// The outer error refuses the rule. The inner one says why it is not known what the stage runs.
    pub(crate) fn find(rule: &Rule, text: &str, needs_times: bool) -> Result<Result<Self, Problem>, Problem> {
        let (namespace, name) =
            text.split_once('/').map_or((None, text), |(first, name)| (Some(first), name));
        let is_name =
            |it: &str| !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        if !is_name(name) || !namespace.is_none_or(is_name) {
            let problem = Problem::invalid_setting(KEY, format!("`{KEY}` cannot be `{text}`"));
            return Err(problem.help("name one Application or workload, as `NAME` or `NAMESPACE/NAME`"));
        }
        let mut found = resources::find(namespace, name);
        // An Application stands for the workloads of its name that it deploys.
        let best = found.iter().filter_map(|it| status::precedence(&it.json)).min();
        found.retain(|it| best.is_some() && status::precedence(&it.json) == best);
        match &found[..] {
            [resource] => Ok(Self::read(rule, text, resource, needs_times)),
            [] => Ok(Err(unknown(format!("there is no other Application or workload named {text}")).help(match is_live() {
                true => "check its name and namespace, and that the controller watches both that namespace and its `--kind`",
                false => "check its name and namespace, and give the run its manifest too",
            }))),
            _ => Err(Problem::invalid_setting(KEY, format!("{} resources are named {text}", found.len()))
                .help("write `NAMESPACE/NAME`, or give the run only one of them")),
        }
    }

    pub(crate) fn read(
        rule: &Rule,
        name: &str,
        resource: &Resource,
        needs_times: bool,
    ) -> Result<Self, Problem> {
        let unknown_version = |why: &str| unknown(format!("it is not known which version {name} has: {why}"));
        let in_files = |with_times| {
            let configured = resource.versions(with_times).map_err(|why| {
                unknown_version(&why.message).help(if is_unfound(&why) { NAME_ANOTHER } else { &why.help })
            })?;
            let found: Vec<_> = configured.into_iter().filter_map(running).collect();
            if found.is_empty() {
                Err(unknown_version("its files set none").help(NAME_ANOTHER))
            } else {
                Ok(found)
            }
        };
        if is_in_files(resource) {
            return Ok(Self {
                name: name.to_owned(),
                health: Health::Good,
                running: in_files(needs_times)?,
                epoch: None,
            });
        }
        let Status { health, versions, since, epoch } =
            status::read(&resource.json, rule).map_err(|why| {
                unknown(format!("the status of {name} {why}")).help("name a workload that it deploys")
            })?;
        let versions = match versions {
            // The pod of an old job stays listed, even after its version was rolled back.
            Some(mut listed) if listed.len() > 1 && health == Health::Good => {
                let meant = in_files(false)?;
                listed.retain(|it| {
                    meant.iter().any(|other| {
                        other.version.tag == it.tag
                            && other.version.digest.as_ref().is_none_or(|own| it.digest.as_ref() == Some(own))
                    })
                });
                listed
            }
            Some(listed) => listed,
            None => in_files(false)?.into_iter().map(|it| it.version).collect(),
        };
        let running = versions.into_iter().map(|version| Running { version, since }).collect();
        Ok(Self { name: name.to_owned(), health, running, epoch })
    }

    pub(crate) fn healthy(&self) -> impl Iterator<Item = &Running> {
        if self.health == Health::Good { &self.running[..] } else { &[] }.iter()
    }
}

/// Goes on from "not promoted: ".
impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let versions: Vec<_> = self.running.iter().map(|it| it.version.to_string()).collect();
        match &self.health {
            Health::Unsettled(how) | Health::Failed(how) => write!(f, "{} is {how}", self.name),
            Health::Good if versions.is_empty() => write!(f, "{} runs no version of it", self.name),
            Health::Good => write!(f, "{} runs {}", self.name, versions.join(" and ")),
        }
    }
}

fn is_live() -> bool {
    host::context("delivery").as_deref() == Some("cluster")
}

/// Whether all that is known of it is what its files hold.
pub(crate) fn is_in_files(resource: &Resource) -> bool {
    !is_live() && resource.json["status"].as_object().is_none_or(|status| status.is_empty())
}

/// Whether a resource has no versions because it does not set the image at all.
pub(crate) fn is_unfound(why: &Problem) -> bool {
    why.code == Code::ImageNotFound || why.code == Code::ImageNotUsed
}

fn running(Configured { tag, digest, committed }: Configured) -> Option<Running> {
    let mut version = Version::parse(&tag?);
    version.digest = digest;
    Some(Running { version, since: committed })
}

fn unknown(message: String) -> Problem {
    Problem::new(Code::NotPromoted, message).setting(KEY)
}
