//! What a controller that embeds the crate may count on.

use std::collections::BTreeSet;
use std::process::Command;

use tagwright::*;

const _: () = {
    const fn shareable<T: Send + Sync + 'static>() {}
    shareable::<(Engine, Builder, Error, Limits, Grants, GrantedPolicy, PolicyInfo, CallReport<'static>)>();
    shareable::<(Input, InputError, Options, Delivery, Query, Run, Step)>();
    shareable::<(Plan, Check, Selection, Update, Status, Version, ResourceId, PolicyId, Rejected)>();
    shareable::<(Patch, FileChange, Place, Layer, Diagnostic, Severity)>();
    shareable::<(Need, Facts, Image, RepoPath, Build, File, Checkout, Failure)>();
};

/// A crate is also caught by the first word of its name, as `tokio-util` is.
const UNWANTED: [&str; 24] = [
    "actix",
    "anstream",
    "argh",
    "async-executor",
    "async-io",
    "async-std",
    "axum",
    "clap",
    "curl",
    "futures-executor",
    "git2",
    "h2",
    "http",
    "hyper",
    "kube",
    "mio",
    "native-tls",
    "openssl",
    "reqwest",
    "rustls",
    "smol",
    "socket2",
    "tokio",
    "ureq",
];

#[test]
fn it_depends_on_no_async_runtime_network_or_command_line_crate() {
    let arguments = "tree --offline --locked --package=tagwright --edges=normal --prefix=none --format={p}";
    let mut cargo = Command::new(env!("CARGO"));
    let tree = cargo.args(arguments.split(' ')).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(tree.status.success(), "{}", String::from_utf8_lossy(&tree.stderr));
    let tree = String::from_utf8(tree.stdout).unwrap();
    let crates: BTreeSet<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(crates.contains("cranelift-codegen"), "this is not the whole closure: {crates:?}");

    let is_unwanted =
        |name: &&&str| UNWANTED.iter().any(|word| **name == *word || name.starts_with(&format!("{word}-")));
    assert_eq!(crates.iter().filter(is_unwanted).collect::<Vec<_>>(), [] as [&&str; 0]);
}
