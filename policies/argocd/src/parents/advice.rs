//! What to tell the user about parents and their children.

use tagwright_guest::Code;
use tagwright_guest::writer::Edit;
use tagwright_guest::{Location, Problem};

use super::family::text;
use super::memo::Link;
use crate::application::Application;

const OWN_FILE: &str = "keep the tag in a values file or kustomization of the child's own source, with \
    `tagwright.dev/write-back-method: git` and `tagwright.dev/write-back-target: origin`";

/// Why a parent cannot make an edit of its child.
#[derive(Clone, Copy)]
pub(super) enum Untraced {
    /// It would need a new entry in a template.
    NotSupplied,
    /// No single scalar gives the wanted value.
    NoOrigin,
    /// The value shows, but YAML reads it as a number.
    NeedsQuotes,
}

pub(super) fn untraced(parent: &Application, child: &Link, edit: &Edit, why: Untraced) -> Problem {
    let (name, child) = (text(parent, "/metadata/name"), &child.name);
    let field = [edit.at.pointer.trim_end_matches("/-"), &edit.at.inner.concat()].concat();
    let value = edit.value.as_ref().map(ToString::to_string).unwrap_or_default();
    let (code, message, help) = match why {
        Untraced::NotSupplied => (
            Code::ManagedByParent,
            format!(
                "{child} needs the new entry {value} at `{field}`, which no value of its parent {name} adds"
            ),
            "add the entry to the parent's template, and fill it from a value",
        ),
        Untraced::NoOrigin => (
            Code::UntraceableValue,
            format!("no single value of the parent {name} makes `{field}` of {child} show {value}"),
            "have the parent's template take the whole tag from one value",
        ),
        Untraced::NeedsQuotes => (
            Code::UnquotedPlaceholder,
            format!(
                "the parent {name} renders `{field}` of {child} without quotes, so {value} would be a number"
            ),
            "add `| quote` in the parent's template",
        ),
    };
    Problem::new(code, message).help(format!("{help}; or {OWN_FILE}")).at(&parent.at.key("spec"))
}

pub(super) fn shared(parent: &Application, child: &Link, pointer: &str, origin: Option<&Edit>) -> Problem {
    let (name, child) = (text(parent, "/metadata/name"), &child.name);
    Problem::new(
        Code::SharedParameter,
        format!("the value from which {name} renders this tag also sets `{pointer}` of {child}"),
    )
    .help("give the tag a value of its own")
    .at(origin.map_or(&parent.at, |origin| &origin.at))
}

pub(super) fn gone(parent: &Application) -> Problem {
    let message = format!("the parent {} no longer renders this Application", text(parent, "/metadata/name"));
    Problem::new(Code::UntraceableValue, message).help(OWN_FILE).at(&parent.at)
}

pub(super) fn encrypted(child: &str, at: &Location) -> Problem {
    Problem::new(
        Code::UnreadableValues,
        format!("SOPS has encrypted the manifest of {child}, and an edit would break it"),
    )
    .help(OWN_FILE)
    .at(at)
}

pub(super) fn in_root(child: &str, root: &str, at: &Location) -> Problem {
    Problem::new(
        Code::ManagedByParent,
        format!("{child} gets this value from the spec of {root}, and not from a file"),
    )
    .help(format!(
        "move it to a file of the source of {root}, or run tagwright on the manifest of {root} alone"
    ))
    .at(at)
}

pub(super) fn root_is_generated(child: &str, root: &str, set: &str, at: &Location) -> Problem {
    let message = format!(
        "{child} gets this value from the spec of {root}, which the ApplicationSet {set} would reset"
    );
    Problem::new(Code::OwnedByApplicationset, message)
        .help(format!("move it to a file of the source of {root}"))
        .at(at)
}

pub(super) fn not_read(parent: &str, why: &Problem) -> Problem {
    Problem::new(
        Code::NotRead,
        format!("the Applications that {parent} deploys were not read: {}", why.message),
    )
    .help(&why.help)
}

/// The same as a clause.
pub(super) fn unread(why: &Problem) -> String {
    let help = if why.help.is_empty() { String::new() } else { format!(" ({})", why.help) };
    format!("{}{help}", why.message)
}

pub(super) fn set_not_read(parent: &str, set: &str) -> Problem {
    Problem::new(
        Code::NotRead,
        format!("{parent} deploys the ApplicationSet {set}, whose settings were not read"),
    )
    .help("put the set's own manifest among the inputs, or run the controller")
}
