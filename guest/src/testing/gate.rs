//! Stands in for the interfaces of a gate. It remembers no streak, and locates no version.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::Value;
use tagwright_syntax::Code;

use crate::bindings::gate::tagwright::policy::resources::Found;
use crate::bindings::types;
use crate::gate::evidence::Signed;
use crate::gate::resources::Configured;
use crate::gate::streaks::{Observation, Streak};
use crate::{Problem, host};

thread_local! {
    static SIGNED: RefCell<BTreeMap<String, Signed>> = const { RefCell::new(BTreeMap::new()) };
    static RESOURCES: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
}

/// Says what is verified of a tag. Every other tag is gone.
pub fn signed(tag: &str, signed: Signed) {
    SIGNED.with_borrow_mut(|all| all.insert(tag.to_owned(), signed));
}

/// Adds a resource for a gate to find.
pub fn resource(json: Value) {
    RESOURCES.with_borrow_mut(|all| all.push(json));
}

pub(crate) fn verified(tags: &[String]) -> Vec<Option<Signed>> {
    SIGNED.with_borrow(|all| tags.iter().map(|tag| all.get(tag).cloned()).collect())
}

pub(crate) fn find(namespace: Option<&str>, name: &str) -> Vec<Found> {
    let is_meant = |(_, json): &(u32, &Value)| {
        json["metadata"]["name"] == name && namespace.is_none_or(|it| json["metadata"]["namespace"] == it)
    };
    RESOURCES.with_borrow(|all| {
        (0..).zip(all).filter(is_meant).map(|(id, json)| Found { id, json: json.to_string() }).collect()
    })
}

pub(crate) fn versions(_: u32, _: bool) -> Result<Vec<Configured>, types::Problem> {
    Err(Problem::new(Code::ImageNotFound, "the stand-in host has no writers").into())
}

pub(crate) fn observe(now_true: &[Observation], goal: i64) -> Vec<Streak> {
    let streak = |Observation { value, since }: &Observation| {
        let since = since.unwrap_or(host::now());
        Streak { value: value.clone(), since, is_running: true, has_lasted: host::now() - since >= goal }
    };
    now_true.iter().map(streak).collect()
}
