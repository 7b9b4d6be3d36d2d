//! The library with the registry client: prints the patches for manifests on standard input.

use tagwright::{Engine, Input, Options};
use tagwright_registry::Client;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (engine, registries) = (Engine::builder().build()?, Client::builder().build()?);

    let manifests = Input::parse("stdin", &std::io::read_to_string(std::io::stdin())?)?;
    let plan = engine.plan(vec![manifests], &Options::default(), &registries);

    for update in &plan.updates {
        eprintln!("{} is {}: {:?}", update.image, update.status, update.reason);
    }
    for patch in &plan.patches {
        println!("{}", serde_json::to_string(&patch.json_patch)?);
    }
    Ok(())
}
