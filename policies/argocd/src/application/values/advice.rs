//! What the user should know of a source's values, beyond where the tag goes.

use tagwright_guest::Code;
use tagwright_guest::writer::Place;
use tagwright_guest::{Problem, host};
use tagwright_layers::files::lacks_checkout;
use tagwright_layers::helm::{Body, Findings, KeySet, Naming};
use tagwright_layers::kustomize::FILE_NAMES;
use tagwright_layers::or_share;

use super::layers::Origin;
use super::stack::Stack;
use crate::application::source::Kind;
use crate::application::{choice, tool};

/// Tells of layers that cannot be read, or do not exist.
pub(super) fn report_layers(stack: &Stack, places: &[Place]) {
    stack.source.blocks.report();
    for problem in stack.source.listing.as_ref().err().into_iter().chain(stack.problems()) {
        if lacks_checkout(problem) {
            tool::unverified_files(stack.source, problem)
        } else {
            host::warn(problem.clone())
        }
    }
    for layer in &stack.values.layers {
        let (Origin::File(file), Body::Values(part)) = (&layer.origin, &layer.body) else { continue };
        let will_be_created = places.iter().any(|place| place.at.document == part.at.document);
        if let Some(entry) = file.missing.as_ref()
            && !will_be_created
        {
            let message = format!("{} does not exist, so Argo CD cannot render the source", layer.name);
            let help = "create it, take it out of `valueFiles`, or set `ignoreMissingValueFiles: true`";
            host::warn(Problem::new(Code::MissingValuesFile, message).help(help).at(entry));
        }
    }
}

/// Notes a write that the host was not asked to prove. A missing checkout has been noted already.
pub(super) fn note_undeclared(stack: &Stack) {
    if stack.kind == Kind::Plugin {
        let help = "for proof, let Argo CD render it with Helm or kustomize";
        // A target that only the plugin may read has its own note.
        if !matches!(stack.aim, Ok(Some((_, false)))) {
            tool::unverified(stack.source, "only its plugin can render it", help);
        }
    } else if let Some(problem) = stack.problems().find(|it| !lacks_checkout(it))
        && stack.has_templates()
    {
        let help = "for proof, give the chart only values that are in plain files";
        tool::unverified(stack.source, &format!("it is not rendered, as {}", problem.message), help);
    }
}

/// What the values alone say against the keys, where no render can judge them.
pub(super) fn doubt_keys(stack: &Stack, configured: &[KeySet], findings: &Findings) -> Result<(), Problem> {
    let inner_globals =
        |key_set: &KeySet| stack.chart.inner_globals(&key_set.version, &stack.values.effective);
    let is_known = |key_set: &KeySet| {
        stack.values.ruler(&key_set.version).is_some()
            || stack.naming(key_set) == Naming::This
            || !inner_globals(key_set).is_empty()
    };
    if let (Some(key_set), Some(found), false) =
        (configured.first(), findings.key_sets.first(), configured.iter().any(is_known))
    {
        let message = format!(
            "no readable values have `{}`, while the image's version is at `{}`",
            key_set.version, found.version
        );
        let setting = stack.dialect.setting(if key_set.is_whole { "spec" } else { "tag" });
        let help = format!("correct `{setting}`, or remove it to have the image found");
        let problem = Problem::new(Code::UndefinedKey, message).setting(&setting);
        if !stack.scope.rule.is_on("force-update") {
            let force = stack.scope.annotation("force-update", "\"true\"");
            return Err(problem.help(format!("{help}; if the chart does read that key, add {force}")));
        }
        host::warn(problem.help(help));
    }
    for key in
        (if configured.is_empty() { &findings.key_sets } else { configured }).iter().flat_map(inner_globals)
    {
        let Naming::Other(other) = stack.naming(&KeySet::tag(key.clone())) else { continue };
        let rule = stack.scope.rule;
        if rule.is_on("shared") || choice::has_rule(&other) {
            continue;
        }
        let message = format!("Helm copies the tag to `{key}` too, and {other} may lack the new one");
        let help = "set each subchart's tag under its own key, and none in the `global` above them";
        let problem = Problem::new(Code::ConflictingUpdates, message);
        return Err(problem.help(format!("{help}; {}", or_share(rule))).at(&stack.source.spec.at));
    }
    Ok(())
}

pub(super) fn no_variable(Stack { scope, source, .. }: &Stack) -> Problem {
    let message =
        format!("no variable of the plugin of source {} holds {}", source.label(), scope.image.written);
    let names = source.listing.as_deref().unwrap_or_default();
    let (what, target) = match names.iter().any(|name| FILE_NAMES.contains(&name.as_str())) {
        true => ("what", "kustomization` or `helmvalues:FILE"),
        false => ("the file that", "helmvalues:FILE"),
    };
    let help = format!(
        "name one with {}, or {what} the plugin reads with `tagwright.dev/write-back-target: {target}` under the git method",
        scope.annotation("plugin.image-tag", "IMAGE_TAG")
    );
    Problem::new(Code::ImageNotFound, message).help(help).at(&source.spec.at)
}

/// Adds to a failed search what kept it from seeing more: unreadable files, and why there was no render.
pub(super) fn with_obstacles(
    stack: &Stack,
    mut problem: Problem,
    key_set: Option<&KeySet>,
    unrendered: Option<&Problem>,
) -> Problem {
    for unreadable in stack.problems().filter(|problem| !lacks_checkout(problem)) {
        problem.message.extend(["; ", &unreadable.message]);
    }
    if stack.unseen_above(None).is_some() {
        problem.help += ", or give a checkout with `--repo URL=DIR`";
    }
    let problem =
        unrendered.map_or(problem.clone(), |why| tagwright_layers::helm::with_unrendered(problem, why));
    let at = key_set.and_then(|key_set| stack.ruling(&key_set.version));
    problem.at(at.as_ref().unwrap_or(&stack.source.spec.at))
}
