//! The library with the registry client and the renderer: prints the patches for manifests on standard input.

use tagwright::{Engine, Input, Options};
use tagwright_charts::Charts;
use tagwright_registry::Client;
use tagwright_render::Renderer;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (engine, registries) = (Engine::builder().build()?, Client::builder().build()?);
    let renderer = Renderer::builder().charts(Charts::builder().build()).build();

    let manifests = Input::parse("stdin", &std::io::read_to_string(std::io::stdin())?)?;
    let plan = engine.plan(vec![manifests], &Options::default(), &(registries, renderer));

    for update in &plan.updates {
        eprintln!("{} is {}: {:?}", update.image, update.status, update.reason);
    }
    for patch in &plan.patches {
        println!("{}", serde_json::to_string(&patch.json_patch)?);
    }
    Ok(())
}
