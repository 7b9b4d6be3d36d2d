//! Gives each `.case` and `.table` file a test of its own, named after the file.

#[expect(unreachable_pub, reason = "the library exports these")]
#[path = "src/cases/files.rs"]
mod files;

use std::path::Path;
use std::{env, fs};

use anyhow::Result;

use crate::files::CaseFile;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={}", files::root().display());
    let all = files::all()?;
    let macros = [
        tests("cases_without_programs", all.iter().filter(|file| !file.needs_programs())),
        tests("cases_with_programs", all.iter().filter(|file| file.is_for_programs())),
    ];
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("cases.rs"), macros.concat())?)
}

/// A macro that defines a test for each file.
fn tests<'a>(macro_name: &str, files: impl Iterator<Item = &'a CaseFile>) -> String {
    let test = |CaseFile { name, .. }: &CaseFile| {
        let words = name.trim_end_matches(".case").split(|c: char| !c.is_ascii_alphanumeric());
        let function = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_lowercase();
        format!(
            "#[test] fn {function}() -> anyhow::Result<()> {{ $crate::cases::run::<$binary>({name:?}) }}\n"
        )
    };
    let tests: String = files.map(test).collect();
    format!(
        "/// Defines the tests.\n#[macro_export] macro_rules! {macro_name} {{ ($binary:ty) => {{ {tests} }} }}\n"
    )
}
