//! The images that are meant to move together, though they may need several pushes.

use std::collections::HashMap;
use std::sync::Arc;

use tagwright::{Plan, Status, UpdateId};

/// One image of a group.
pub(super) struct Member {
    pub(super) id: UpdateId,
    pub(super) alias: String,
    pub(super) group: String,
}

pub(super) struct Groups(HashMap<UpdateId, Arc<[Member]>>);

impl Groups {
    /// Of the images that a plan changes.
    pub(super) fn of(plan: &Plan) -> Self {
        let mut groups = HashMap::<_, Vec<_>>::new();
        for update in plan.updates.iter().filter(|update| update.status == Status::Updated) {
            let Some((key, group)) = update.group().zip(update.setting("group")) else { continue };
            let member =
                Member { id: update.id().clone(), alias: update.alias.clone(), group: group.to_owned() };
            groups.entry(key).or_default().push(member);
        }
        let mut by_member = HashMap::new();
        for members in groups.into_values().map(Arc::<[_]>::from) {
            by_member.extend(members.iter().map(|member| (member.id.clone(), Arc::clone(&members))));
        }
        Self(by_member)
    }

    /// The other images of an update's group.
    pub(super) fn fellows<'a>(&'a self, id: &'a UpdateId) -> impl Iterator<Item = &'a Member> {
        self.0.get(id).into_iter().flat_map(|members| members.iter()).filter(move |member| member.id != *id)
    }
}
