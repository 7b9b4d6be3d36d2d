//! `policy inspect` and `policy list`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use tagwright::{Engine, PolicyInfo};

use super::{Exit, Format};
use crate::flags::{self, name_and_source};
use crate::output::table;
use crate::output::terminal::{BOLD, PLAIN, Page, Stream};
use crate::{component, folders};

/// The engine's name for a component that the user did not name.
const UNNAMED: &str = "unnamed";

#[derive(Args)]
pub(in crate::commands) struct Inspect {
    /// A built-in policy's name, a file, or oci://REF
    policy: String,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub(in crate::commands) struct List {
    /// A policy of your own; may be repeated
    #[arg(long, value_name = "NAME=FILE|oci://REF", value_parser = name_and_source)]
    policy: Vec<(String, String)>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// How to print it
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Argo CD Image Updater's registries.conf
    #[arg(long, value_name = "FILE")]
    registries: Option<PathBuf>,
}

pub(super) fn inspect(Inspect { policy, common }: &Inspect) -> Result<Exit> {
    let info = if policy.contains(['.', '/']) || folders::expand_home(policy).is_file() {
        of_component(component::load(policy, common.registries.as_deref())?).context(policy.clone())?
    } else {
        described(&flags::engine_builder().build()?, policy)?
    };
    let mut page = Page::new(Stream::Out);
    if common.output == Format::Json {
        page.json(&info)?;
    } else {
        let fields = [
            ("name", vec![info.name]),
            ("summary", vec![info.summary]),
            ("kind", vec![info.kind]),
            ("interface", vec![format!("tagwright:policy@{}", info.interface_version)]),
            ("options", vec![info.options.join(", ")]),
            ("serves", info.serves),
            ("imports", info.imports),
            ("digest", vec![info.digest]),
        ];
        for (title, values) in fields {
            for (index, value) in values.iter().filter(|value| !value.is_empty()).enumerate() {
                page.put(BOLD, format!("{:11}", if index == 0 { title } else { "" })).line(PLAIN, value);
            }
        }
    }
    page.print()?;
    Ok(Exit::Done)
}

pub(super) fn list(List { policy, common }: &List) -> Result<Exit> {
    let engine = flags::with_policies(flags::engine_builder(), policy, |source| {
        component::load(source, common.registries.as_deref())
    })?
    .build()?;
    let mut all = Vec::new();
    for name in engine.policies() {
        let mut info = described(&engine, name)?;
        // Rules know it by this name, whatever it calls itself.
        name.clone_into(&mut info.name);
        all.push(info);
    }
    all.sort_by(|a, b| a.kind.cmp(&b.kind));
    let mut page = Page::new(Stream::Out);
    if common.output == Format::Json {
        page.json(&all)?;
    } else {
        let mut rows =
            vec![["NAME", "KIND", "OPTIONS", "SUMMARY"].map(|title| (BOLD, title.to_owned())).into()];
        rows.extend(all.into_iter().map(|info| {
            Vec::from([info.name, info.kind, info.options.join(", "), info.summary].map(|cell| (PLAIN, cell)))
        }));
        table(&mut page, 0, &rows);
    }
    page.print()?;
    Ok(Exit::Done)
}

/// Fails unless the component is a policy that this host can run.
pub(super) fn of_component(component: Vec<u8>) -> Result<PolicyInfo> {
    described(&flags::engine_builder().policy(UNNAMED, component).build()?, UNNAMED)
}

pub(super) fn described(engine: &Engine, name: &str) -> Result<PolicyInfo> {
    let found = engine.inspect(name).ok_or_else(|| {
        anyhow!(
            "there is no file or built-in policy `{name}`; `tagwright policy list` shows the built-in ones"
        )
    })?;
    found.map_err(|fault| {
        let message = fault.message.replace(&format!(" `{UNNAMED}`"), "");
        component::explained(
            tagwright::Failure::new(fault.code, message).help(fault.help.unwrap_or_default()),
        )
    })
}
