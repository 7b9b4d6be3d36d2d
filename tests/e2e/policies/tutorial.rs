//! The commands of the tutorials print what they show.

use tagwright_tests::manual::{follow, section, shell};

use super::share_builds;
use crate::registry::server::{Guard, Server};

const PAGE: &str = "writing-a-policy.md";

#[test]
fn the_tutorial_for_a_strategy_works() -> anyhow::Result<()> {
    let (server, folder) = (Server::start(Guard::Nothing), tempfile::tempdir()?);
    let text = section(PAGE, "A strategy")?.replace("registry.example", &server.host);
    follow(&text, share_builds(&mut shell(folder.path())?))
}

#[test]
fn the_tutorial_for_a_gate_works() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    follow(&section(PAGE, "A gate")?, share_builds(&mut shell(folder.path())?))
}
