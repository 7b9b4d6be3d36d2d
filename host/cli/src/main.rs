//! The `tagwright` command.

mod commands;
mod component;
mod flags;
mod folders;
mod grants;
mod identity;
mod inputs;
mod intents;
mod output;
mod policy_signer;
mod policy_source;
mod providers;
mod reference;
mod reloading;
mod remote;
mod renderer;
mod write;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::{Cli, Exit};

/// A large plan makes millions of small allocations, on every core.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|command| command == grants::COMPILE_COMMAND) {
        return tagwright::compile_for_parent();
    }
    let exit = Cli::parse().run().unwrap_or_else(|error| {
        output::fatal(&error);
        Exit::Unusable
    });
    ExitCode::from(exit as u8)
}
