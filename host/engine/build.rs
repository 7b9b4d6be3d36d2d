//! Compiles the built-in policies for the target, so that no run has to.

#[path = "src/sandbox/config.rs"]
mod config;

use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=policies");
    let mut config = config::for_compiling();
    // Naming the target leaves out the extensions of this processor, which the one that runs it may lack.
    config.target(&env::var("TARGET")?)?;
    let (engine, output) = (wasmtime::Engine::new(&config)?, PathBuf::from(env::var("OUT_DIR")?));
    for entry in fs::read_dir("policies")? {
        let path = entry?.path();
        if let (Some("wasm"), Some(name)) = (path.extension().and_then(|it| it.to_str()), path.file_name()) {
            fs::write(
                output.join(name).with_extension("cwasm"),
                engine.precompile_component(&fs::read(&path)?)?,
            )?;
        }
    }
    Ok(())
}
