//! The whole `select` command from a warm start, against `crane ls` on the same real registry.

use std::fs;
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use tagwright_tests::daemon::Daemon;
use tagwright_tests::registry::{Access, Artifact, Scripted};
use tagwright_tests::stdout;

use crate::measure::{ratio, tags, tagwright, time};

pub(crate) fn against_crane() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let config = folder.path().join("registry.json");
    let settings = json!({"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": "127.0.0.1:0"}});
    fs::write(&config, settings.to_string())?;
    let mut registry =
        Daemon::start(Command::new("docker-registry").arg("serve").arg(config), &folder.path().join("log"))?;
    let listening = registry.wait_for_line("listening on ")?;
    let image = format!("{}/api", listening.split('"').next().unwrap_or_default());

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
