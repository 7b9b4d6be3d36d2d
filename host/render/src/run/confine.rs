//! What Linux can forbid a thread and its children, without any privilege.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::sync::OnceLock;
use std::{env, io, thread};

use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
    path_beneath_rules,
};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::Confinement;
use crate::programs::Program;

/// An older kernel enforces as much of it as it knows.
const LANDLOCK: ABI = ABI::V6;

/// What a program that is not linked statically loads.
const LIBRARIES: [&str; 6] =
    ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", "/usr/share/zoneinfo"];
/// Only for a program that is in it.
const NIX_STORE: &str = "/nix/store";
const INTERPRETERS: [&str; 2] = ["/bin", "/usr/bin"];

/// Found by trying, since a container may forbid what its kernel has.
pub(super) fn available() -> Confinement {
    static FOUND: OnceLock<Confinement> = OnceLock::new();
    *FOUND.get_or_init(|| {
        let probe = || Confinement {
            files: hide_files(Path::new("/"), &[]).is_ok(),
            network: block_sockets().is_ok(),
        };
        thread::spawn(probe).join().unwrap_or_default()
    })
}

/// Applies all that is [`available`], for good.
pub(super) fn this_thread(scratch: &Path, programs: &[&Program]) -> io::Result<()> {
    let failed = |why| io::Error::other(format!("it could not be confined: {why}"));
    let Confinement { files, network } = available();
    if files {
        hide_files(scratch, programs).map_err(failed)?;
    }
    if network {
        block_sockets().map_err(failed)?;
    }
    Ok(())
}

fn hide_files(scratch: &Path, programs: &[&Program]) -> Result<(), Box<dyn Error>> {
    let (all, read) = (AccessFs::from_all(LANDLOCK), AccessFs::from_read(LANDLOCK));
    let interpreters =
        if programs.iter().any(|program| program.is_script) { &INTERPRETERS[..] } else { &[] }.iter();
    let store = [NIX_STORE].iter().filter(|store| programs.iter().any(|it| it.real.starts_with(store)));
    let status = Ruleset::default()
        .handle_access(all)?
        .handle_access(AccessNet::from_all(LANDLOCK))?
        .scope(Scope::from_all(LANDLOCK))?
        .create()?
        .add_rules(path_beneath_rules([scratch, Path::new("/dev/null")], all & !AccessFs::Execute))?
        .add_rules(path_beneath_rules(["/dev/urandom"], AccessFs::ReadFile))?
        .add_rules(path_beneath_rules(LIBRARIES.iter().chain(interpreters).chain(store), read))?
        .add_rules(path_beneath_rules(programs.iter().map(|program| &program.path), read))?
        .restrict_self()?;
    if status.ruleset == RulesetStatus::NotEnforced { Err("there is no Landlock".into()) } else { Ok(()) }
}

/// Without a socket there is no connection and no name lookup. `io_uring` could open one too.
fn block_sockets() -> Result<(), Box<dyn Error>> {
    let calls =
        BTreeMap::from([libc::SYS_socket, libc::SYS_io_uring_setup].map(|call| (call as _, Vec::new())));
    let refuse = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, refuse, env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
