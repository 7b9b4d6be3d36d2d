//! `policy new`.

use std::fs;

use anyhow::{Result, ensure};
use clap::Args;

use super::project::{Kind, Language, Project, check_name};
use super::{Exit, done, templates};
use crate::flags;

#[derive(Args)]
pub(in crate::commands) struct Arguments {
    /// The name of the policy, and of its new folder
    name: String,
    /// What it does
    #[arg(long, default_value = "strategy")]
    kind: Kind,
    /// What it is written in
    #[arg(long, default_value = "rust")]
    lang: Language,
}

pub(super) fn run(Arguments { name, kind, lang }: &Arguments) -> Result<Exit> {
    check_name(name)?;
    let is_built_in = flags::engine_builder().build()?.policies().any(|other| other == name);
    ensure!(!is_built_in, "`{name}` is a built-in policy; choose another name");
    let project = Project { folder: name.into(), name: name.clone(), kind: *kind, language: Some(*lang) };
    let is_empty = fs::read_dir(&project.folder).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_empty || !project.folder.exists(), "{name} exists already; choose another name");
    templates::add(&project, templates::sources(&project, *lang))?;
    templates::add(&project, templates::sdk(*kind, *lang))?;
    done(format!("Made the {} {name}. Next: cd {name} && tagwright policy test", kind.name()))
}
