//! Each figure of docs/performance.md beside its baseline from the same run. `cargo xtask bench`
//! provides the programs, and passes on any names of parts to run.

mod controller;
mod deploying;
mod embedding;
mod growth;
mod layouts;
mod measure;
mod neighbours;
mod planning;
mod rendering;
mod selecting;
mod starting;

use anyhow::Result;

type Part = fn() -> Result<()>;

fn main() -> Result<()> {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let parts: [(&str, Part); 15] = [
        ("select", selecting::against_go),
        ("plan", planning::applications),
        ("cycle", planning::unchanged_cycle),
        ("million", planning::million_tags),
        ("growth", growth::with_one_document),
        ("folder", growth::with_unrelated_files),
        ("cold", growth::with_an_empty_cache),
        ("webhook", neighbours::webhook_to_patch),
        ("deploy", deploying::push_to_deployment),
        ("own-policies", neighbours::webhook_beside_own_policies),
        ("abandoned", neighbours::abandoned_requests),
        ("pushes", neighbours::slow_repositories),
        ("child", embedding::child_against_service),
        ("render", rendering::for_each_source),
        ("start", starting::against_crane),
    ];
    for (name, part) in
        parts.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|w| w == name))
    {
        println!("\n{name}");
        part()?;
    }
    Ok(())
}
