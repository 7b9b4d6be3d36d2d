//! An answer that is postponed holds up only the images that depend on it.

use std::collections::BTreeSet;

use tagwright::{Facts, Input, Need, Options, Plan, Provider};

use crate::support::{API, ENGINE, Registry, WORKER, api_pod, options, outcomes, pod};

/// Postpones all that is asked about `WORKER`.
struct SlowWorker;

impl Provider for SlowWorker {
    fn fetch(&self, needs: &[Need], facts: &mut Facts) {
        let is_slow = |need: &&Need| need.image().is_some_and(|image| image.name == WORKER);
        needs.iter().filter(is_slow).for_each(|need| facts.postpone(need));
    }
}

fn registry() -> Registry {
    Registry::default().with(API, &["1.0.0", "1.1.0"]).with(WORKER, &["1.0.0", "1.1.0"])
}

/// A Pod of `API` alone, and one of both images with these settings.
fn plan(settings: &[(&str, &str)], options: &Options, provider: &dyn Provider) -> Plan {
    let list = format!("{API}, {WORKER}");
    let both = pod(
        &[&[("image-list", list.as_str())], settings].concat(),
        &[API, WORKER].map(|it| format!("{it}:1.0.0")),
    );
    let inputs = [("alone", api_pod(&[], &["1.0.0"])), ("both", both.replace(r#""p""#, r#""q""#))];
    ENGINE.plan(inputs.map(|(name, text)| Input::parse(name, &text).unwrap()).into(), options, provider)
}

#[test]
fn other_images_finish_and_the_rest_is_planned_again() {
    let first = plan(&[], &options(), &(SlowWorker, registry()));
    assert_eq!(outcomes(&first), ["updated 1.1.0", "updated 1.1.0", "held pending"]);
    assert_eq!(*first.pending(), BTreeSet::from(["both".to_owned()]));

    let mut again = options();
    again.only_inputs = Some(first.pending().clone());
    let second = plan(&[], &again, &registry());
    assert_eq!(Vec::from_iter(second.files().iter().map(|file| &file.name)), ["both"]);
    assert!(second.pending().is_empty());
}

#[test]
fn a_group_is_pending_as_a_whole() {
    let plan = plan(&[("group", "release")], &options(), &(SlowWorker, registry()));
    assert_eq!(outcomes(&plan), ["updated 1.1.0", "held pending", "held pending"]);
}
