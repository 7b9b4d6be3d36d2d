//! A warm plan of one Deployment from Go: through the child, against the service on loopback.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;
use tagwright_tests::service::Service;
use tagwright_tests::stdout;

use crate::measure::{ratio, tags, tagwright};

const IMAGE: &str = "registry.example/shop/api";

pub(crate) fn child_against_service() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut serve = tagwright(folder.path(), "serve");
    let service = Service::start(&mut serve)?;
    let deployment = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "api", "annotations": {"tagwright.dev/image-list": format!("api={IMAGE}:1.x")}},
        "spec": {"template": {"spec": {"containers": [{"name": "api", "image": format!("{IMAGE}:1.0.0")}]}}},
    });
    let (command, given) = (env!("CARGO_BIN_EXE_tagwright"), folder.path().join("given.json"));
    let request = json!({"command": command, "url": service.url, "image": IMAGE, "deployment": deployment, "tags": tags(100)});
    fs::write(&given, request.to_string())?;

    let mut go = Command::new("go");
    go.args(["run", "./internal/bench"]).current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../go"));
    go.envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let printed = stdout(go.stdin(fs::File::open(given)?))?;
    let times = printed.lines().map(|line| line.parse().map(Duration::from_nanos));
    let [served, child, asking] = times.collect::<Result<Vec<_>, _>>()?[..] else {
        bail!("it printed {printed}")
    };
    println!("  through the service: {served:.2?}");
    for (what, time) in [("the child", child), ("the child, asking a provider", asking)] {
        println!("  through {what}: {time:.2?}; {:.2} times as long", ratio(time, served));
    }
    Ok(())
}
