//! Who takes the update of a generated Application: the Application, its owner, or nobody.

use serde_json::{Value, json};
use tagwright_guest::Code;
use tagwright_guest::writer::{Change, Dependency, Edit, Place, documents};
use tagwright_guest::{Blame, Location, Problem, Rule, Stop, host};
use tagwright_layers::files::{self, Part};
use tagwright_template::unknown;

use super::generated::{Generated, Owner};
use super::inputs::Origin;
use super::spread::Bystander;
use super::trace::{self, Tracer, Untraced};
use super::{advice, placeholder, rolling, spread, tree, unseen};
use crate::application;

/// The places of the Application, each at the origin of its value.
pub(crate) fn locate(generated: &Generated, rule: &Rule) -> Result<Vec<Place>, Stop> {
    let mut places = application::locate(&generated.app, rule).map_err(|stop| translate(generated, stop))?;
    for place in &mut places {
        locations(place).for_each(|at| generated.adopt(at));
        check_filled(generated, place)?;
        let origin = origin_of(generated, rule, place)?;
        move_to_origin(generated, place, origin.as_ref());
    }
    Ok(places)
}

/// What the Application sets, each at the origin of its value. Why one has none is told when it is written.
pub(crate) fn dependencies(generated: &Generated, rule: &Rule) -> Result<Vec<Dependency>, Stop> {
    let mut found =
        application::dependencies(&generated.app, rule).map_err(|it| translate(generated, it.into()))?;
    for Dependency { place, .. } in &mut found {
        locations(place).for_each(|at| generated.adopt(at));
        let is_versioned = place.tag.is_some() || place.digest.is_some();
        let origin = is_versioned.then(|| origin_of(generated, rule, place).ok().flatten()).flatten();
        move_to_origin(generated, place, origin.as_ref());
    }
    Ok(found)
}

fn move_to_origin(generated: &Generated, place: &mut Place, origin: Option<&Location>) {
    let own = place.at.clone();
    for at in locations(place) {
        *at = match origin {
            Some(origin) if *at == own => origin.clone(),
            _ => generated.shown_at(at),
        };
    }
}

fn locations(place: &mut Place) -> impl Iterator<Item = &mut Location> {
    place.layers.iter_mut().filter_map(|layer| layer.at.as_mut()).chain([&mut place.at])
}

pub(crate) fn write(generated: &Generated, rule: &Rule, changes: &[Change]) -> Result<Vec<Edit>, Stop> {
    let mut edits =
        application::write(&generated.app, rule, changes).map_err(|stop| translate(generated, stop))?;
    edits.iter_mut().for_each(|edit| generated.adopt(&mut edit.at));
    let (own, mut edits): (Vec<_>, Vec<_>) = edits.into_iter().partition(|edit| generated.holds(&edit.at));
    let Some(owner) = &generated.owner else {
        return own.first().map_or(Ok(edits), |edit| Err(advice::owner_absent(generated, &edit.at).into()));
    };
    // An override file repeats entries of the spec.
    for text in edits.iter().filter_map(|edit| edit.value.as_ref()).map(Value::to_string) {
        if let Some(what) = unknown::first(&text) {
            return Err(
                placeholder::uncomputable(&owner.set, "an entry that must be copied to git", what).into()
            );
        }
    }
    let mut tracer = Tracer::new(owner, &generated.stored);
    match own.first() {
        None => {}
        Some(first) if generated.keeps(&own) => {
            if !generated.is_input {
                return Err(advice::out_of_reach(generated, owner, &first.at).into());
            }
            let edited = tree::edited(&generated.stored.json, &own).unwrap_or_default();
            if let Some(weakness) = owner.ignored.weakness(&edited, &owner.state.desired, &first.at.pointer) {
                return Err(advice::fragile(owner, &weakness).into());
            }
            edits.extend(own);
        }
        Some(_) => {
            for edit in &own {
                tracer.make(edit).map_err(|why| advice::untraced(generated, owner, edit, &why))?;
                check_changes(generated, rule, owner, &tracer, &edit.at)?;
            }
            let bystander = spread::bystander(&owner.state.rendered.json, &tracer.state.rendered.json, &own);
            if let Some((Bystander { pointer, is_image }, (origin, _))) =
                bystander.zip(tracer.changes.first())
                && !rule.is_on("shared")
            {
                // If there are other rules, the other image may have one, so the host judges the conflict.
                if is_image && documents::other_rules().is_empty() {
                    return Err(advice::moves_another(generated, rule, origin, &pointer).into());
                }
                host::note(advice::also_changes(generated, origin, &pointer));
            }
            edits.extend(tracer.changes.iter().map(|(origin, value)| Edit::set(&origin.at(), value.clone())));
        }
    }
    unseen::protect(generated, owner, rule, &edits)?;
    let origin = tracer.changes.first().map(|(origin, _)| origin);
    rolling::stall(generated, owner, &tracer.state.effective.json, &edits, origin)
        .into_iter()
        .for_each(host::warn);
    Ok(edits)
}

fn check_changes(
    generated: &Generated,
    rule: &Rule,
    owner: &Owner,
    tracer: &Tracer,
    at: &Location,
) -> Result<(), Problem> {
    let Some((origin, _)) = tracer.changes.last() else { return Ok(()) };
    check_method(generated, rule, at, origin)?;
    spread::harm(owner, &tracer.state)
        .map_or(Ok(()), |harm| Err(advice::harmful(generated, at, origin, &harm)))
}

/// A git generator's file is written only by the git method, and as any other file would be.
fn check_method(generated: &Generated, rule: &Rule, at: &Location, origin: &Origin) -> Result<(), Problem> {
    let Some(file) = files::file_of(&origin.part) else { return Ok(()) };
    if !rule.method().is_git() {
        return Err(advice::needs_git(generated, at, origin, file));
    }
    let sops = Part {
        at: file.root(),
        json: json!({"sops": documents::read(&file.root().key("sops"))?.map(|node| node.json)}),
    };
    if sops.is_encrypted() {
        return Err(advice::encrypted(origin, file));
    }
    application::require_followed(&generated.app, rule, file, "the generator's `revision`")
}

/// Refuses a place whose value is a placeholder, unless the Application may replace it.
fn check_filled(generated: &Generated, place: &Place) -> Result<(), Problem> {
    let winner =
        place.layers.iter().find(|layer| layer.wins).and_then(|layer| layer.at.as_ref()).unwrap_or(&place.at);
    if place.tag.is_some() || !generated.holds(winner) {
        return Ok(());
    }
    let Some(problem) = placeholder::at(generated, winner) else { return Ok(()) };
    if generated.is_input && keeps_another_value(generated, winner, None) { Ok(()) } else { Err(problem) }
}

fn keeps_another_value(generated: &Generated, at: &Location, tag: Option<&str>) -> bool {
    let old = tree::scalar(&generated.app.node, at).map(|old| old.text).unwrap_or_default();
    trace::made_up(&old, tag).into_iter().take(1).any(|new| generated.keeps(&[Edit::set(at, new)]))
}

/// The location to write for a place, or None if that is the place's own location. Refuses a place that no
/// tag could be written to.
fn origin_of(generated: &Generated, rule: &Rule, place: &Place) -> Result<Option<Location>, Problem> {
    let at = &place.at;
    if !generated.holds(at) {
        return Ok(None);
    }
    let owner = generated.owner.as_ref().ok_or_else(|| advice::owner_absent(generated, at))?;
    let untraced = |why| advice::untraced(generated, owner, &Edit::remove(at), &why);
    let Some(old) = tree::scalar(&generated.app.node, at) else {
        // Whether a rule covers a new entry depends on the entry, which only `write` has.
        return if owner.ignored.is_any() {
            Ok(None)
        } else {
            Err(not_supplied(generated, owner, rule, place))
        };
    };
    if keeps_another_value(generated, at, place.tag.as_deref()) {
        return if generated.is_input { Ok(None) } else { Err(advice::out_of_reach(generated, owner, at)) };
    }
    let tracer = Tracer::new(owner, &generated.stored);
    let origin =
        trace::made_up(&old.text, place.tag.as_deref()).iter().find_map(|new| tracer.origin(at, new));
    let origin = origin.ok_or_else(|| {
        untraced(if old.json.is_null() { Untraced::NotSupplied } else { Untraced::NoOrigin })
    })?;
    check_method(generated, rule, at, &origin)?;
    warn_of_misread_number(owner, &origin);
    Ok(Some(origin.at()))
}

/// Builds the refusal for a place that the template lacks. It tries a write with a dummy tag, so that the
/// advice can show the exact entry that is missing.
fn not_supplied(generated: &Generated, owner: &Owner, rule: &Rule, place: &Place) -> Problem {
    let change = Change { place: place.clone(), tag: "TAG".to_owned(), digest: None };
    let mut edits = application::write(&generated.app, rule, &[change]).unwrap_or_default();
    edits.iter_mut().for_each(|edit| generated.adopt(&mut edit.at));
    let edit = edits.into_iter().find(|edit| edit.at == place.at).unwrap_or_else(|| Edit::remove(&place.at));
    advice::untraced(generated, owner, &edit, &Untraced::NotSupplied)
}

fn warn_of_misread_number(owner: &Owner, origin: &Origin) {
    let Some(number) = owner.state.inputs.value(origin).filter(|value| value.is_number()) else { return };
    let printed = tagwright_template::Value::from_json(number, &|_| None).to_string();
    let written = owner.state.inputs.scalars().find(|(other, _)| other == origin).map(|(_, text)| text);
    if let Some(written) = written.filter(|written| *written != printed) {
        host::warn(advice::misread_number(origin, &written, &printed));
    }
}

/// Moves a stop's location from the generated Application to the inputs. If an unfilled placeholder caused a
/// `Shadowed` stop, the placeholder is reported instead.
fn translate(generated: &Generated, stop: Stop) -> Stop {
    let Some(Blame::At(at)) = stop.problem().blame.as_deref() else { return stop };
    if !generated.holds(at) {
        return stop;
    }
    let mut at = at.clone();
    generated.adopt(&mut at);
    let unfilled = if stop.problem().code == Code::Shadowed { placeholder::at(generated, &at) } else { None };
    let at = generated.shown_at(&at);
    match (unfilled, stop) {
        (Some(problem), _) => problem.into(),
        (None, Stop::Held(problem)) => Stop::Held(problem.at(&at)),
        (None, Stop::Refused(problem)) => Stop::Refused(problem.at(&at)),
        (None, Stop::Failed(problem)) => Stop::Failed(problem.at(&at)),
    }
}
