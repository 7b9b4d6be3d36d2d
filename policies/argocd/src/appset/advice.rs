//! Why a generated Application cannot be updated, and the fix.

use serde_json::Value;
use tagwright_guest::Code;
use tagwright_guest::syntax::pointer;
use tagwright_guest::writer::Edit;
use tagwright_guest::{Location, Path, Problem, Rule};

use super::generated::{Generated, Owner};
use super::ignore::Weakness;
use super::inputs::Origin;
use super::set::Set;
use super::spread::Harm;
use super::trace::Untraced;
use super::tree;

pub(super) const WRITE_TO_GIT: &str = "write to git, with:\n  \
    tagwright.dev/write-back-method: git\n  \
    tagwright.dev/write-back-target: origin";

pub(super) const GIVE_APPLICATIONS: &str =
    "give the generated Applications as inputs too: `kubectl get applicationsets,applications -o yaml`";

pub(super) fn unsupported_generator(set: &Set, generator: &str) -> Problem {
    let kind = pointer::keys(generator).last().filter(|kind| kind.parse::<usize>().is_err());
    let which = kind.map_or_else(|| "a generator".to_owned(), |kind| format!("a `{kind}` generator"));
    let message = format!("the ApplicationSet {} has {which} whose rows only Argo CD can know", set.name());
    Problem::new(Code::UnsupportedGenerator, message).help(GIVE_APPLICATIONS).at(&set.document.at(generator))
}

/// What an ignore rule must cover, for the Application to keep an edit at `at`.
fn to_ignore<'a>(generated: &Generated, at: &'a Location) -> &'a str {
    let json = &generated.app.node.json;
    // A part of a list does not survive for long, nor does a field of a block that the template lacks.
    let is_whole = |above: &&str| json.pointer(above).is_none_or(Value::is_array);
    tree::ancestors(&at.pointer).find(is_whole).unwrap_or(&at.pointer)
}

fn owned(generated: &Generated, at: &Location, why: &str, help: &str) -> Problem {
    let unread = generated.owner.iter().flat_map(|owner| &owner.ignored.unread);
    let unread: String =
        unread.map(|text| format!("; its rule `{text}` uses more of jq than tagwright reads")).collect();
    let message = format!(
        "{} belongs to the ApplicationSet {}, {why}; \
         no `ignoreApplicationDifferences` is known to cover {}{unread}",
        generated.name(),
        generated.owner_name,
        to_ignore(generated, at)
    );
    Problem::new(Code::OwnedByApplicationset, message).help(help).at(&generated.shown_at(at))
}

pub(super) fn owner_absent(generated: &Generated, at: &Location) -> Problem {
    let why = "which is not among the inputs and would undo a change of the Application";
    owned(generated, at, why, "add that ApplicationSet to the inputs")
}

pub(super) fn untraced(
    generated: &Generated,
    owner: &Owner,
    Edit { at, value }: &Edit,
    untraced: &Untraced,
) -> Problem {
    let shown = tree::scalar(&generated.app.node, at).map(|scalar| scalar.text).unwrap_or_default();
    let wanted = value.as_ref().map_or_else(|| "another value".to_owned(), ToString::to_string);
    let is_unknown = owner.doubt.is_some()
        || tagwright_template::unknown::first(tree::text(&owner.state.rendered.json, &at.pointer)).is_some();
    match untraced {
        Untraced::NotSupplied => {
            let why = "whose template does not set this value and would undo a new entry";
            let place = [at.pointer.trim_end_matches("/-"), &at.inner.concat()].concat();
            let entry = value.as_ref().map_or_else(|| "the tag".to_owned(), ToString::to_string);
            let helm = place.strip_suffix("/parameters").and_then(|at| generated.app.node.json.pointer(at));
            let help = match helm.is_some_and(|it| it.get("values").or(it.get("valuesObject")).is_some()) {
                true => "give the template the tag once, where its inline values come from".to_owned(),
                false => format!("add {entry} to the template at {place}"),
            };
            owned(generated, at, why, &help)
        }
        Untraced::NoOrigin if is_unknown => {
            let doubt =
                owner.doubt.as_deref().unwrap_or("it comes from a parameter that only Argo CD can know");
            let why = format!(
                "which would undo a change of the Application, and `{shown}` cannot be traced: {doubt}"
            );
            owned(generated, at, &why, "move the tag into a list element or the generator's `values`")
        }
        Untraced::NoOrigin => {
            let message = format!(
                "the template of {} computes `{shown}`, and no change of one element, file or literal gives {wanted}",
                owner.set.name()
            );
            let help = "keep the whole tag in one parameter and use it as it is, such as `{{ .tag }}`; \
                        if the template adds a prefix or suffix, allow only such tags with `allow-tags`";
            Problem::new(Code::UntraceableValue, message).help(help).at(&generated.shown_at(at))
        }
        Untraced::NeedsQuotes => {
            let key = at
                .inner
                .last()
                .and_then(|inner| pointer::keys(inner).last())
                .unwrap_or_else(|| "tag".to_owned());
            let raw = owner.templates().map(|templates| templates.raw(&at.pointer)).unwrap_or_default();
            let mut values = tree::text(&raw, "")
                .lines()
                .filter_map(|line| line.trim().strip_prefix(&key)?.strip_prefix(": "));
            let value =
                values.find(|value| value.starts_with("{{") && value.ends_with("}}")).unwrap_or("{{ … }}");
            let message = format!(
                "the template of {} prints the tag without quotes, so YAML would not read {wanted} as a string",
                owner.set.name()
            );
            Problem::new(Code::UnquotedPlaceholder, message)
                .help(format!("quote it in the template: {key}: \"{value}\""))
                .at(&generated.shown_at(at))
        }
    }
}

/// The refusal for when a change of the set would not reach the existing Application, and that Application is
/// not an input that could be patched instead.
pub(super) fn out_of_reach(generated: &Generated, owner: &Owner, at: &Location) -> Problem {
    let (setting, pointer) = match &owner.set.create_policy {
        Some(policy) => (format!("applicationsSync: {policy}"), "/spec/syncPolicy/applicationsSync"),
        None => ("ignoreApplicationDifferences".to_owned(), "/spec/ignoreApplicationDifferences"),
    };
    let message = format!(
        "under `{setting}`, a change of the ApplicationSet {} at {} never reaches the existing {}",
        owner.set.name(),
        at.pointer,
        generated.name()
    );
    Problem::new(Code::OwnedByApplicationset, message)
        .help(GIVE_APPLICATIONS)
        .at(&owner.set.document.at(pointer))
}

pub(super) fn needs_git(generated: &Generated, at: &Location, origin: &Origin, file: &Path) -> Problem {
    let why =
        format!("which takes the value from {} in git, where the `argocd` method does not write", file.name);
    owned(generated, at, &why, WRITE_TO_GIT).at(&origin.at())
}

pub(super) fn encrypted(origin: &Origin, file: &Path) -> Problem {
    Problem::new(
        Code::UnreadableValues,
        format!("SOPS has encrypted {}, and any edit would break its checksum", file.name),
    )
    .help("move the tag to a generator file that is not encrypted")
    .at(&origin.at())
}

pub(super) fn harmful(generated: &Generated, at: &Location, origin: &Origin, harm: &Harm) -> Problem {
    match harm {
        Harm::Feeds(pointer) => {
            let message = format!(
                "the value that sets the image of {} also sets its {pointer}, which must not follow it",
                generated.name()
            );
            let help =
                "give the tag a parameter of its own, such as `imageTag`, and use that for the image alone";
            Problem::new(Code::SharedParameter, message).help(help).at(&origin.at())
        }
        Harm::DropsIgnored => {
            let why = "which would answer this change by rewriting a list without the items that it ignores";
            owned(generated, at, why, "remove the ignore rule for a part of that list")
        }
    }
}

pub(super) fn moves_another(generated: &Generated, rule: &Rule, origin: &Origin, pointer: &str) -> Problem {
    let message =
        format!("this value also sets an image without a rule, at {pointer} of {}", generated.name());
    Problem::new(Code::ConflictingUpdates, message)
        .help(format!("give the tag a parameter of its own; {}", tagwright_layers::or_share(rule)))
        .at(&origin.at())
}

pub(super) fn also_changes(generated: &Generated, origin: &Origin, pointer: &str) -> Problem {
    let message =
        format!("besides the image, this value changes something at {pointer} of {}", generated.name());
    Problem::new(Code::SharedParameter, message)
        .help("if that is not meant, give the tag a parameter of its own")
        .at(&origin.at())
}

pub(super) fn fragile(owner: &Owner, weakness: &Weakness) -> Problem {
    let (when, whole) = match weakness {
        Weakness::InList(list) => {
            (format!("as soon as anything else in {list} differs from its template"), list)
        }
        Weakness::EmptyBlock(block) => {
            (format!("on Argo CD 3.5.0 and 3.5.1, as its template has no {block}"), block)
        }
    };
    let message = format!("despite its ignore rule, {} would reset this update {when}", owner.set.name());
    let help = format!(
        "ignore all of it with `jsonPointers: [{whole}]`; changes of the template then stop there too"
    );
    Problem::new(Code::FragileIgnoreRule, message)
        .help(help)
        .at(&owner.set.document.at("/spec/ignoreApplicationDifferences"))
}

pub(super) fn misread_number(origin: &Origin, written: &str, printed: &str) -> Problem {
    let key = pointer::keys(&origin.pointer).last().unwrap_or_default();
    let message = format!("`{written}` is a number, which Argo CD's template prints as `{printed}`");
    Problem::new(Code::UnquotedNumber, message)
        .help(format!("quote it: {key}: \"{written}\""))
        .at(&origin.at())
}
