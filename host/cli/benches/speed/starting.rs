//! The whole `select` command from a warm start, against `crane ls` on the same real registry.

use std::process::Command;

use anyhow::Result;
use tagwright_tests::registry::{Access, Artifact, Scripted};
use tagwright_tests::stdout;

use crate::measure::{ratio, real_registry, tags, tagwright, time};

pub(crate) fn against_crane() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (_registry, host) = real_registry(folder.path(), &[])?;
    let image = format!("{host}/api");

    let source = Scripted::start(Access::Open);
    tags(100).iter().for_each(|tag| _ = source.push("api", tag, &Artifact::of_day(1)));
    let crane = |arguments: &[&str]| {
        let mut crane = Command::new("crane");
        crane.args(arguments).env("DOCKER_CONFIG", folder.path());
        crane
    };
    stdout(&mut crane(&["copy", "--all-tags", &source.name("api"), &image]))?;

    let (ours, theirs) = (
        time(&mut tagwright(folder.path(), &format!("select {image}")))?,
        time(&mut crane(&["ls", &image]))?,
    );
    println!(
        "  select over 100 tags: {ours:.2?}; crane ls {theirs:.2?}; {:.1} times as long",
        ratio(ours, theirs)
    );
    Ok(())
}
