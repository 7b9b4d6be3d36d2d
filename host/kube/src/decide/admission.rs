//! Which changes fit into a cycle.

use std::collections::{BTreeSet, HashMap};

/// What one update wants written.
pub(crate) struct Wish<'a> {
    /// The objects and files.
    pub(crate) files: Vec<&'a str>,
    /// Equal for the images of one `group`.
    pub(crate) group: Option<String>,
    /// Whether an earlier cycle tried it: it failed, or waits for a review.
    pub(crate) was_tried: bool,
}

/// The objects and files to write: at most `room` that are not `counted` already.
///
/// Wishes that share a file or a group go together or not at all. New ones go first, and the others take
/// turns, so that nothing that keeps failing can use up the room for ever.
pub(crate) fn admit<'a>(
    wishes: &[Wish<'a>],
    counted: &BTreeSet<String>,
    mut room: usize,
    turn: usize,
) -> BTreeSet<&'a str> {
    let (mut retries, new): (Vec<_>, Vec<_>) = bundles(wishes).into_iter().partition(|it| it.was_tried);
    let first = turn.checked_rem(retries.len()).unwrap_or(0);
    retries.rotate_left(first);
    let mut admitted = BTreeSet::new();
    for Bundle { files, .. } in new.into_iter().chain(retries) {
        if let Some(left) = room.checked_sub(files.iter().filter(|file| !counted.contains(**file)).count()) {
            room = left;
            admitted.extend(files);
        }
    }
    admitted
}

/// Files that are written together or not at all.
pub(super) struct Bundle<'a> {
    pub(super) files: Vec<&'a str>,
    was_tried: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tie<'w, 'a> {
    File(&'a str),
    Group(&'w str),
}

impl<'a> Wish<'a> {
    fn ties(&self) -> impl Iterator<Item = Tie<'_, 'a>> {
        self.files.iter().copied().map(Tie::File).chain(self.group.as_deref().map(Tie::Group))
    }
}

/// The wishes, with those that share a file or a group joined.
pub(super) fn bundles<'a>(wishes: &[Wish<'a>]) -> Vec<Bundle<'a>> {
    let mut by_tie = HashMap::<_, Vec<_>>::new();
    for wish in wishes {
        wish.ties().for_each(|tie| by_tie.entry(tie).or_default().push(wish));
    }
    let mut bundles = Vec::new();
    for wish in wishes {
        let (mut bundle, mut open) =
            (Bundle { files: Vec::new(), was_tried: true }, Vec::from_iter(wish.ties()));
        while let Some(tie) = open.pop() {
            let Some(sharers) = by_tie.remove(&tie) else { continue };
            if let Tie::File(file) = tie {
                bundle.files.push(file);
            }
            bundle.was_tried &= sharers.iter().all(|wish| wish.was_tried);
            open.extend(sharers.into_iter().flat_map(Wish::ties));
        }
        bundles.extend(Some(bundle).filter(|bundle| !bundle.files.is_empty()));
    }
    bundles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_holds_and_splits_no_update() {
        // A wish is its files, after `!` if it was tried, and before `*` if it is in the group.
        for (wishes, counted, room, turn, want) in [
            ("a b c", "", usize::MAX, 0, "a b c"),
            ("a b c", "", 2, 0, "a b"),
            ("a a a b", "", 1, 0, "a"),
            ("a+b b+c d", "", 2, 0, "d"),
            ("a+b b+c d", "", 3, 0, "a b c"),
            ("!a !b c", "", 1, 0, "c"),
            ("!a !b c", "", 2, 0, "a c"),
            ("!a !b c", "", 2, 1, "b c"),
            ("a* b c*", "", 1, 0, "b"),
            ("a* b c*", "", 2, 0, "a c"),
            ("a !b", "b", 0, 0, "b"),
        ] {
            let wish = |text: &'static str| Wish {
                files: text.trim_matches(['!', '*']).split('+').collect(),
                group: text.ends_with('*').then(String::new),
                was_tried: text.starts_with('!'),
            };
            let parsed: Vec<_> = wishes.split(' ').map(wish).collect();
            let admitted = admit(&parsed, &BTreeSet::from([counted.to_owned()]), room, turn);
            assert_eq!(Vec::from_iter(admitted).join(" "), want, "{wishes} into {room}");
        }
    }
}
