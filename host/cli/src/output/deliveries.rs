//! Where `apply --push` delivered.

use serde::Serialize;
use tagwright::Plan;
use tagwright_git::{Delivered, Receipt};

use super::position;
use super::terminal::{PLAIN, Page};

/// The plan's JSON, with its deliveries if it had any to make.
#[derive(Serialize)]
pub(crate) struct PlanWithReceipts<'a> {
    #[serde(flatten)]
    plan: &'a Plan,
    #[serde(skip_serializing_if = "Option::is_none")]
    deliveries: Option<Vec<Delivery<'a>>>,
}

#[derive(Serialize)]
struct Delivery<'a> {
    #[serde(flatten)]
    receipt: &'a Receipt,
    /// Indexes into the plan's updates.
    updates: Vec<usize>,
}

impl<'a> PlanWithReceipts<'a> {
    pub(crate) fn new(plan: &'a Plan, delivered: Option<&'a Delivered>) -> Self {
        let delivery = |receipt: &'a Receipt| {
            let held = plan.updates.iter().enumerate().filter(|(_, update)| receipt.holds(update));
            Delivery { receipt, updates: held.map(|(index, _)| index).collect() }
        };
        Self {
            plan,
            deliveries: delivered.map(|delivered| delivered.receipts.iter().map(delivery).collect()),
        }
    }
}

pub(crate) fn deliveries(page: &mut Page, delivered: &Delivered) {
    for Receipt { url, base, branch, commit, pushed, pull_request, automerge, .. } in &delivered.receipts {
        let verb = if *pushed { "Pushed" } else { "Already pushed" };
        page.line(PLAIN, format!("{verb} {commit:.12} to {branch} of {url}."));
        match pull_request {
            Some(request) if let Some(state) = automerge => {
                _ = page.line(PLAIN, format!("  It waits in {request}, and {state}."))
            }
            Some(request) => _ = page.line(PLAIN, format!("  It waits for review in {request}")),
            None if base != branch => {
                _ = page.line(PLAIN, format!("  It takes effect when it is merged into {base}."))
            }
            None => {}
        }
    }
    for request in &delivered.closed {
        page.line(PLAIN, format!("Closed {request}, which its base has overtaken."));
    }
    for file in delivered.rest.files() {
        page.line(PLAIN, format!("Edited {} here, and did not push it.", position(Some(&file.name), None)));
    }
}
